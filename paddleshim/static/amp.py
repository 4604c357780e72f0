"""`paddle.static.amp`: mixed-precision training of a recorded program.

Parameters stay in float32 at every level, so they are their own master weights, and fetched
variables keep the dtypes that they were recorded with. Branches and loop bodies stay in float32.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Any

import torch

from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.autocast import Policy, half_dtype
from paddleshim._core.dtype import as_torch, dtype_name
from paddleshim._core.namespace import alias_module, export
from paddleshim._core.versions import release
from paddleshim._ir.node import Node
from paddleshim._ir.program import Program
from paddleshim._ir.recorder import recording
from paddleshim._passes.mixed_precision import insert_casts
from paddleshim.amp.amp_lists import black_list, white_list
from paddleshim.amp.grad_scaler import AmpScaler
from paddleshim.static import _amp_nn
from paddleshim.static.variables import name_scope

_GUARD = "__use_fp16__"
_WHITE, _BLACK = white_list()["float16"]["O1"], black_list()["float16"]["O1"]


class AutoMixedPrecisionLists:
    """Paddle's lists of operators with the user's changes, and variables to keep in float32."""

    def __init__(
        self,
        custom_white_list: Collection[str] | None = None,
        custom_black_list: Collection[str] | None = None,
        custom_black_varnames: Collection[str] | None = None,
        dtype: str = "float16",
    ) -> None:
        white, black = set(custom_white_list or ()), set(custom_black_list or ())
        self._custom = Policy(half_dtype(dtype), "O1", True, white, black)
        self.amp_dtype = dtype_name(self._custom.dtype)
        self.white_list = (white | _WHITE) - black
        self.black_list = (black | _BLACK) - white
        self.black_varnames = set(custom_black_varnames or ())

    def _policy(self, dtype: torch.dtype, level: str, promote: bool) -> Policy:
        """The lists may have been edited: what they have beyond Paddle's counts as custom."""
        white = {*self._custom.white, *(self.white_list - _WHITE)}
        black = {*self._custom.black, *(self.black_list - _BLACK)}
        return Policy(dtype, level, promote, white, black)


CustomOpLists = AutoMixedPrecisionLists


def fp16_guard() -> AbstractContextManager[None]:
    """Mark the operators that may use half precision, for `use_fp16_guard` or `use_amp_guard`."""
    return name_scope(_GUARD)


class OptimizerWithMixedPrecision:
    """An optimiser that first inserts casts into the program, and scales the loss."""

    def __init__(
        self,
        optimizer: Any,
        amp_lists: AutoMixedPrecisionLists | None,
        level: str,
        dtype: str,
        init_loss_scaling: float,
        use_dynamic_loss_scaling: bool,
        incr_every_n_steps: int,
        decr_every_n_nan_or_inf: int,
        incr_ratio: float,
        decr_ratio: float,
        use_amp_guard: bool | None = None,
        use_master_grad: bool = False,
        use_promote: bool = False,
    ) -> None:
        self._optimizer = optimizer
        self._amp_lists = amp_lists or AutoMixedPrecisionLists(dtype=dtype)
        self._policy = self._amp_lists._policy(half_dtype(dtype), level, use_promote)
        self._guarded = bool(use_amp_guard) and level == "O2"
        if self._policy.dtype is torch.bfloat16:  # it has the range of float32
            init_loss_scaling, use_dynamic_loss_scaling = 1.0, False
        ratios, counts = (incr_ratio, decr_ratio), (incr_every_n_steps, decr_every_n_nan_or_inf)
        self._scaling: Any = (init_loss_scaling, *ratios, *counts, use_dynamic_loss_scaling)
        self._scaler: AmpScaler | None = None
        self._scaled_loss = None

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_optimizer"), name)

    def _in_float32(self, node: Node) -> bool:
        names = (value.name for value in (*node.operands, *node.results))
        outside = self._guarded and _GUARD not in node.name_scope
        return outside or not self._amp_lists.black_varnames.isdisjoint(names)

    def _rewrite(self, program: Program, no_grad_set: Any = None) -> None:
        if self._policy.level != "O0":
            insert_casts(program, self._policy, self._in_float32, no_grad_set)

    def _made_scaler(self) -> AmpScaler:
        if self._scaler is None:
            raise AssertionError("call minimize() or backward() first")
        return self._scaler

    def get_loss_scaling(self) -> Any:
        """The variable that holds the scale."""
        return self._made_scaler()._scale

    def get_scaled_loss(self) -> Any:
        """The loss times the scale."""
        return self._scaled_loss

    def backward(
        self,
        loss: TensorLike,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
        callbacks: Any = None,
    ) -> list[Any]:
        """Insert the casts, and record the gradients of the scaled loss."""
        program = loss.block.program
        self._rewrite(program, no_grad_set)
        with recording(program.current_block(), startup_program):
            self._scaler = AmpScaler(True, *self._scaling)
            self._scaled_loss = self._scaler._scaled(loss)
        options = startup_program, parameter_list, no_grad_set, callbacks
        return self._optimizer.backward(self._scaled_loss, *options)

    def apply_optimize(self, loss: Any, startup_program: Any, params_grads: Any) -> list[Any]:
        """Unscale the gradients, adjust the scale, and update unless they overflowed."""
        return self._made_scaler()._record_step(self._optimizer, startup_program, params_grads)

    def apply_gradients(self, params_grads: Any) -> list[Any]:
        """`apply_optimize`, with the default startup program."""
        return self.apply_optimize(None, None, params_grads)

    def minimize(
        self,
        loss: TensorLike,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
    ) -> tuple[list[Any], list[Any]]:
        """`backward`, then `apply_optimize`."""
        pairs = self.backward(loss, startup_program, parameter_list, no_grad_set)
        return self.apply_optimize(loss, startup_program, pairs), pairs

    def amp_init(
        self,
        place: Any,
        scope: Any = None,
        test_program: Program | None = None,
        use_fp16_test: bool = False,
        rewrite_master_weight: bool = False,
    ) -> None:
        """Give `test_program` the same casts, if asked. No parameter needs converting."""
        self._made_scaler()
        if test_program is not None and (use_fp16_test or self._policy.level == "O2"):
            self._rewrite(test_program)


def _decorate_by_level(
    optimizer: Any,
    amp_lists: AutoMixedPrecisionLists | None = None,
    level: str = "O1",
    dtype: str = "float16",
    master_weight: bool | None = None,
    master_grad: bool = False,
    init_loss_scaling: float = 2**16,
    incr_every_n_steps: int = 2000,
    decr_every_n_nan_or_inf: int = 1,
    incr_ratio: float = 2.0,
    decr_ratio: float = 0.5,
    use_dynamic_loss_scaling: bool | None = None,
    use_amp_guard: bool = False,
    use_promote: bool = False,
) -> OptimizerWithMixedPrecision:
    return OptimizerWithMixedPrecision(
        optimizer,
        amp_lists,
        level.upper(),
        dtype,
        init_loss_scaling,
        use_dynamic_loss_scaling is not False,
        incr_every_n_steps,
        decr_every_n_nan_or_inf,
        incr_ratio,
        decr_ratio,
        use_amp_guard,
        master_grad,
        use_promote,
    )


def _decorate_by_flags(
    optimizer: Any,
    amp_lists: AutoMixedPrecisionLists | None = None,
    init_loss_scaling: float = 2**15,
    incr_every_n_steps: int = 1000,
    decr_every_n_nan_or_inf: int = 2,
    incr_ratio: float = 2.0,
    decr_ratio: float = 0.8,
    use_dynamic_loss_scaling: bool = True,
    use_pure_fp16: bool = False,
    use_fp16_guard: bool | None = None,
    use_bf16: bool = False,
    use_promote: bool = False,
) -> OptimizerWithMixedPrecision:
    return _decorate_by_level(
        optimizer,
        amp_lists,
        level="O2" if use_pure_fp16 else "O1",
        dtype="bfloat16" if use_bf16 else "float16",
        init_loss_scaling=init_loss_scaling,
        incr_every_n_steps=incr_every_n_steps,
        decr_every_n_nan_or_inf=decr_every_n_nan_or_inf,
        incr_ratio=incr_ratio,
        decr_ratio=decr_ratio,
        use_dynamic_loss_scaling=use_dynamic_loss_scaling,
        use_amp_guard=use_fp16_guard is not False,
        use_promote=use_promote,
    )


def decorate(*args: Any, **kwargs: Any) -> OptimizerWithMixedPrecision:
    """Wrap an optimiser for mixed precision.

    It has two forms: with `level` and `dtype`, and the older one with `use_pure_fp16`,
    `use_fp16_guard` and `use_bf16`, whose third argument is `init_loss_scaling`.
    """
    new, old = (inspect.signature(f).parameters for f in (_decorate_by_level, _decorate_by_flags))
    if len(args) > 2:
        older = not isinstance(args[2], str)
    else:
        fits = [kwargs.keys() <= names.keys() for names in (old, new)]
        older = fits[0] and (not fits[1] or release.has_fluid)
    return (_decorate_by_flags if older else _decorate_by_level)(*args, **kwargs)


def cast_model_to_fp16(
    program: Program,
    amp_lists: AutoMixedPrecisionLists | None = None,
    use_fp16_guard: bool = True,
    dest_type: DTypeLike = "float16",
    level: str = "O2",
    use_promote: bool = False,
) -> set[str]:
    """Insert the casts of mixed precision. Returns the parameters to convert: there are none."""
    dtype = dtype_name(as_torch(dest_type))
    _decorate_by_level(
        None, amp_lists, level, dtype, use_amp_guard=use_fp16_guard, use_promote=use_promote
    )._rewrite(program)
    return set()


def _keep_layer_norm_scale_bias_to_fp32(keep: bool = True) -> bool:
    """Whether the weights of a layer norm stay in float32, as all parameters always do."""
    return True


__path__: list[str] = []
alias_module(f"{__name__}.amp_nn", _amp_nn)
alias_module(f"{__name__}.fp16_utils", sys.modules[__name__])

export(globals())
