"""The chi-squared distribution."""

from __future__ import annotations

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.distribution._parameters import (
    check_positive,
)
from paddleshim.distribution.gamma import Gamma


class Chi2(Gamma):
    """The sum of the squares of `df` standard normal numbers."""

    def __init__(self, df: TensorLike) -> None:
        (self.df,) = self._to_tensor(df)
        check_positive("df", self.df)
        super().__init__(0.5 * self.df, 0.5)


export(globals())
