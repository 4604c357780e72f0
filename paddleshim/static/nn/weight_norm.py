"""Weights that are learnt as a direction and a length."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.namespace import export
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._kernels.norm import norm_except, weight_norm
from paddleshim._kernels.shape import reshape
from paddleshim.framework.param_attr import ParamAttr
from paddleshim.framework.parameter import make_parameter


class WeightNormParamAttr(ParamAttr):
    """Learn a weight as `NAME_g * NAME_v / |NAME_v|`, with a length for each index along `dim`."""

    def __init__(
        self,
        dim: int | None = None,
        name: str | None = None,
        initializer: Any = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = False,
        need_clip: bool = True,
    ) -> None:
        super().__init__(
            name, initializer, learning_rate, regularizer, trainable, do_model_average, need_clip
        )
        self.dim = dim

    def _compose(self, owner: str, shape: Sequence[int], dtype: Any, initializer: Any) -> Any:
        """Declare both parameters, and record the weight that they stand for."""
        if in_dynamic_mode():
            raise NotImplementedError("in eager mode, use paddle.nn.utils.weight_norm")
        options: dict[str, Any] = dict(vars(self))
        dim = options.pop("dim")
        dim = None if dim is None else range(len(shape))[dim]
        name = options.pop("name") or unique_name.generate(f"{owner}.w")
        sizes = [size if axis == dim else 1 for axis, size in enumerate(shape)]

        def as_long_as_v(g: Any, block: Any) -> None:
            g._overwrite(reshape(norm_except(block.var(f"{name}_v"), dim), sizes))

        direction = ParamAttr(f"{name}_v", options.pop("initializer"), **options)
        length = ParamAttr(f"{name}_g", as_long_as_v, **options)
        v = make_parameter(owner, shape, dtype, direction, False, initializer)
        g = make_parameter(owner, sizes, dtype, length)
        return weight_norm(v, reshape(g, [] if dim is None else [-1]), dim)


export(globals())
