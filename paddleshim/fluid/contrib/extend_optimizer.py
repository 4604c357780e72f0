"""Weight decay that is kept apart from the gradient, as in AdamW, for any optimiser."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim.optimizer import Optimizer


def extend_with_decoupled_weight_decay(base_optimizer: type[Optimizer]) -> type[Optimizer]:
    """A subclass whose first argument, `weight_decay`, is the share that each step takes away.

    Its second, `apply_decay_param_fun`, picks the parameters that decay by their names.
    """
    if not issubclass(base_optimizer, Optimizer):
        raise TypeError(f"expected a class of optimisers, but received {base_optimizer!r}")

    class OptimizerWithDecoupledWeightDecay(base_optimizer):  # type: ignore[valid-type,misc]
        def __init__(
            self,
            weight_decay: TensorBase | float,
            apply_decay_param_fun: Callable[[str], bool] | None = None,
            **kwargs: Any,
        ) -> None:
            if not isinstance(weight_decay, (float, TensorBase)):
                raise TypeError(f"weight_decay must be a float or a variable: {weight_decay!r}")
            super().__init__(**kwargs)
            self._share, self._decays = weight_decay, apply_decay_param_fun

        def _apply_group(self, pairs: list[tuple[Any, Any]], clip: Any) -> None:
            for param, _ in pairs:
                if self._decays is None or self._decays(param.name):
                    param._overwrite(param - param * self._share)
            super()._apply_group(pairs, clip)

    return OptimizerWithDecoupledWeightDecay


export(globals())
