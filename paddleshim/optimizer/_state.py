"""What an optimiser remembers about each parameter, under Paddle's names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from paddleshim._core import convert, unique_name
from paddleshim._core.dtype import as_torch
from paddleshim._core.kernel import cast
from paddleshim._core.mode import mode
from paddleshim._core.parameter import persistent
from paddleshim._core.tensor import Tensor, TensorBase, wrap
from paddleshim._kernels.creation import full

HALVES = (torch.float16, torch.bfloat16)
_CPU = torch.device("cpu")


def _stem(name: str) -> str:
    """A name without the serial numbers that count a parameter's earlier optimisers."""
    return re.sub(r"(?<=_fp32_master)_\d+|_\d+$", "", name)


def _snapshot(value: Any) -> Tensor:
    """A copy of a checkpoint's entry, on the host."""
    if isinstance(value, Tensor):
        return wrap(value._t.detach().to(_CPU, copy=True))
    return wrap(convert.from_data(value[1] if isinstance(value, tuple) else value, None, _CPU))


def _lay_out(key: str, param: Any, state: Any) -> None:
    """A fully sharded parameter shards its new state."""
    if (lay_out := getattr(param, "_lay_out_state", None)) is not None:
        lay_out(key, param, state)


def _device_of(param: TensorBase) -> torch.device | None:
    return param._t.device if isinstance(param, Tensor) else None


class OptimizerState:
    """Accumulators, and float32 master copies of half-precision parameters.

    Both are made at a parameter's first update. A checkpoint loaded earlier waits until then.
    """

    _multi_precision = False

    def __init__(self, name: str | None) -> None:
        self._name = name
        #: By the accumulator's name, then the parameter's.
        self._accumulators: dict[str, dict[str, Any]] = defaultdict(dict)
        self._master_weights: dict[str, Any] = {}
        self._accumulators_holder: dict[str, Tensor] = {}
        #: The names in `_accumulators_holder`, by what they are without their serial numbers.
        self._held_names: dict[str, list[str]] = {}
        self._masters_holder: dict[str, Tensor] = {}
        self._already_create_accumulator: set[str] = set()

    def _declare_state(self, param: Any) -> None:
        """Add the accumulators that this kind of optimiser keeps for a parameter."""

    def _create_accumulators(self, block: Any, parameters: Sequence[Any]) -> None:
        # Each program that is recorded has to declare the state again.
        done = self._already_create_accumulator if mode.recorder is None else set()
        for param in parameters:
            if param.name not in done:
                mastered = self._has_master(param)
                self._declare_state(self._create_master_weight(param) if mastered else param)
                done.add(param.name)

    def _has_master(self, param: TensorBase) -> bool:
        return self._multi_precision and param._spec.dtype in HALVES

    def _is_dtype_fp16_or_bf16(self, dtype: Any) -> bool:
        return as_torch(dtype) in HALVES

    def _create_master_weight(self, param: Any) -> Any:
        master = self._master_weights.get(param.name)
        if master is None or mode.recorder is not None:
            stem = f"{param.name}_fp32_master"
            name = unique_name.generate(stem) if master is None else master.name
            with mode.using(device=_device_of(param)):
                master = persistent(
                    name, param.shape, "float32", lambda t: t._overwrite(cast(param, "float32"))
                )
            if param.name in self._masters_holder:
                master.set_value(self._masters_holder.pop(param.name))
            _lay_out("master_weight", param, master)
            self._master_weights[param.name] = master
        return master

    def _accumulators_named(self, name: str) -> dict[str, Any]:
        return self._accumulators[name if self._name is None else f"{self._name}_{name}"]

    def _add_accumulator(
        self,
        name: str,
        param: Any,
        dtype: Any = None,
        fill_value: float = 0.0,
        shape: Sequence[int] | None = None,
        type: Any = None,
        device: Any = None,
    ) -> Any:
        """Declare state for `param`: of its shape and dtype and on its device, by default."""
        table = self._accumulators_named(name)
        known = table.get(param.name)
        if known is not None and mode.recorder is None:
            return known
        stem = "_".join(filter(None, [param.name, self._name, name]))
        dtype, sizes = dtype or param.dtype, list(param.shape if shape is None else shape)

        def fill(tensor: TensorBase) -> None:
            # Eager state starts as zeros, and a second copy of a large table would set the peak.
            if fill_value != 0 or mode.recorder is not None:
                tensor._overwrite(full(sizes, fill_value, dtype))

        with mode.using(device=_CPU if device == "cpu" else _device_of(param)):
            own_name = unique_name.generate(stem) if known is None else known.name
            accumulator = persistent(own_name, sizes, dtype, fill)
        if self._accumulators_holder:
            self._restore(accumulator)
        _lay_out(name, param, accumulator)
        table[param.name] = accumulator
        return accumulator

    def _add_moments(self, param: Any, *names: str, fill_value: float = 0.0) -> None:
        """Declare state of the parameter's shape, in float32 at least."""
        dtype = torch.promote_types(param._spec.dtype, torch.float32)
        for name in names:
            self._add_accumulator(name, param, dtype, fill_value)

    def _add_power(self, param: Any, name: str, rate: float) -> None:
        """Declare the running power of a decay rate. It starts one step ahead, at the rate."""
        dtype = torch.promote_types(param._spec.dtype, torch.float32)
        self._add_accumulator(name, param, dtype, rate, [1], device="cpu")

    def _get_accumulator(self, name: str, param: Any) -> Any:
        table = self._accumulators_named(name)
        if param.name not in table:
            raise KeyError(f"the parameter {param.name} has no accumulator {name!r}")
        return table[param.name]

    def _get_accumulator_master(self, name: str, param: Any) -> Any:
        mastered = self._has_master(param)
        return self._get_accumulator(name, self._master_weights[param.name] if mastered else param)

    def get_opti_var_name_list(self) -> list[str]:
        """The names of the accumulators."""
        return [item.name for table in self._accumulators.values() for item in table.values()]

    # Checkpoints

    def _saved(self) -> dict[str, Any]:
        state = {t.name: t for table in self._accumulators.values() for t in table.values()}
        masters = {**self._masters_holder, **self._master_weights}
        state = {**self._accumulators_holder, **state}
        return {**state, "master_weights": masters} if masters else state

    def _load(self, state: Mapping[str, Any]) -> None:
        entries = dict(state)
        for name, value in entries.pop("master_weights", {}).items():
            if name in self._master_weights:
                self._master_weights[name].set_value(_snapshot(value))
            else:
                self._masters_holder[name] = _snapshot(value)
        entries.pop("StructuredToParameterName@@", None)
        self._accumulators_holder = {name: _snapshot(value) for name, value in entries.items()}
        self._held_names = {}
        for name in entries:
            self._held_names.setdefault(_stem(name), []).append(name)
        for table in self._accumulators.values():
            for accumulator in table.values():
                self._restore(accumulator)

    def _restore(self, accumulator: Tensor) -> None:
        held, name = self._accumulators_holder, accumulator.name
        if name not in held:
            name = next((key for key in self._held_names.get(_stem(name), ()) if key in held), name)
        if name not in held:
            raise AssertionError(
                f"the optimizer's state dict has no entry {name}. Entries go by the names of "
                "parameters, which depend on the order in which layers are made."
            )
        accumulator.set_value(held.pop(name))
