"""Pruning a model's weights, and keeping them pruned while it trains."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from paddleshim._core import errors
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.parameter import persistent
from paddleshim._core.tensor import Tensor
from paddleshim._ir.program import Program, default_main_program
from paddleshim._ir.scope import global_scope
from paddleshim._ir.updating import recording_update
from paddleshim.autograd import no_grad
from paddleshim.incubate.asp.utils import MaskAlgo, create_mask
from paddleshim.nn.initializer import Constant
from paddleshim.nn.layer.layers import Layer, _convert_camel_to_snake

_Pruner = Callable[[np.ndarray, int, int, MaskAlgo, str], tuple[np.ndarray, np.ndarray]]


@dataclass
class _Ledger:
    """What is known of one program, or of eager mode while that is the default program."""

    excluded: list[str] = field(default_factory=list)
    masks: dict[str, Any] = field(default_factory=dict)


_ledgers: dict[Program, _Ledger] = defaultdict(_Ledger)


def _prune_inputs(weight: np.ndarray, m: int, n: int, algorithm: MaskAlgo, name: str) -> Any:
    if weight.shape[weight.ndim == 4] < m:
        errors.warn(f"{name} is not pruned, since it has fewer than {m} inputs")
        return weight, np.ones_like(weight)
    mask = create_mask(weight.T, algorithm, n, m).T
    return weight * mask, mask


_pruners: dict[str, _Pruner] = dict.fromkeys(("fc", "linear", "conv2d"), _prune_inputs)


def add_supported_layer(layer: Any, pruning_func: _Pruner | None = None) -> None:
    """Prune the weights of a class of layer, or of a layer or parameter given by name.

    `pruning_func(weight, m, n, algorithm, name)` gives the pruned array and its mask.
    """
    kind = type(layer) if isinstance(layer, Layer) else layer
    name = kind if isinstance(kind, str) else _convert_camel_to_snake(kind.__name__)
    _pruners[name] = pruning_func or _prune_inputs


def set_excluded_layers(param_names: Sequence[str], main_program: Program | None = None) -> None:
    """Leave alone the parameters whose names contain one of these."""
    _ledgers[main_program or default_main_program()].excluded.extend(param_names)


def reset_excluded_layers(main_program: Program | None = None) -> None:
    """Forget the exclusions of one program, or of all."""
    for ledger in _ledgers.values() if main_program is None else [_ledgers[main_program]]:
        ledger.excluded.clear()


def _pruner_of(name: str, ledger: _Ledger) -> _Pruner | None:
    if any(part in name for part in ledger.excluded):
        return None
    layer, _, role = name.partition(".")
    keys = [name, layer, layer.rpartition("_")[0]] if role.startswith("w_") else [name]
    return next((_pruners[key] for key in keys if key in _pruners), None)


def _masked(params: Iterable[Any], ledger: _Ledger) -> list[tuple[Any, Any]]:
    """Each parameter that may be pruned, with its mask, which starts as ones."""
    chosen = [param for param in params if _pruner_of(param.name, ledger)]
    for param in chosen:
        if param.name not in ledger.masks:
            name = f"{param.name}.asp_mask"
            ledger.masks[param.name] = persistent(name, param.shape, param.dtype, Constant(1.0))
    return [(param, ledger.masks[param.name]) for param in chosen]


def _held(tensor: Any) -> Any:
    """An eager tensor itself, or what the scope holds for a variable."""
    if isinstance(tensor, Tensor):
        return tensor
    if (found := global_scope().find_var(tensor.name)) is None:
        raise AssertionError(f"{tensor.name} has no value yet; run the startup program first")
    return found.get_tensor()


def _write(tensor: Any, array: np.ndarray) -> None:
    held = _held(tensor)
    (held.set_value if isinstance(held, Tensor) else held.set)(array.astype(np.array(held).dtype))


def prune_model(
    model: Any, n: int = 2, m: int = 4, mask_algo: str = "mask_1d", with_mask: bool = True
) -> dict[str, np.ndarray]:
    """Zero `n` of every `m` inputs' weights in a layer or a program. Gives the masks, by name.

    With `with_mask`, an optimiser from `decorate` keeps those weights at zero.
    """
    if mask_algo.upper() not in MaskAlgo.__members__:
        raise AssertionError(f"mask_algo is mask_1d, mask_2d_greedy or mask_2d_best: {mask_algo!r}")
    if not isinstance(model, (Layer, Program)):
        raise TypeError(f"model must be a Layer or a Program, not {type(model).__name__}")
    params = model.parameters() if isinstance(model, Layer) else model.all_parameters()
    masks = {}
    for param in params:
        ledger = _ledgers[
            default_main_program() if isinstance(param, Tensor) else param.block.program
        ]
        if (pruner := _pruner_of(param.name, ledger)) is None:
            continue
        if with_mask and param.name not in ledger.masks:
            raise AssertionError(
                f"{param.name} has no mask: pass its optimizer to decorate() first"
            )
        options = m, n, MaskAlgo[mask_algo.upper()], param.name
        pruned, masks[param.name] = pruner(np.array(_held(param)), *options)
        _write(param, pruned)
        if with_mask:
            _write(ledger.masks[param.name], masks[param.name])
    return masks


class OptimizerWithSparsityGuarantee:
    """An optimiser that applies the masks after each update."""

    def __init__(self, optimizer: Any) -> None:
        self._optimizer = optimizer
        eager = [param for param in optimizer._all_parameters() if isinstance(param, Tensor)]
        self._pairs = _masked(eager, _ledgers[default_main_program()])

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_optimizer"), name)

    @no_grad()
    def _apply_masks(self) -> None:
        for param, mask in self._pairs:
            param._overwrite(param * mask.astype(param.dtype))

    def step(self) -> None:
        """Update, and prune."""
        self._optimizer.step()
        self._apply_masks()

    def minimize(
        self,
        loss: TensorLike,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
    ) -> Any:
        """The optimiser's `minimize`, and then the pruning."""
        nodes, pairs = self._optimizer.minimize(loss, startup_program, parameter_list, no_grad_set)
        if isinstance(loss, Tensor):
            self._apply_masks()
            return nodes, pairs
        with recording_update(loss.block.program, startup_program):
            self._pairs = _masked((param for param, _ in pairs), _ledgers[loss.block.program])
            self._apply_masks()
        return nodes, pairs

    def state_dict(self) -> dict[str, Any]:
        """The optimiser's state, and the masks."""
        return self._optimizer.state_dict() | {mask.name: mask for _, mask in self._pairs}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continue from a `state_dict`."""
        state = dict(state_dict)
        if lacking := [mask.name for _, mask in self._pairs if mask.name not in state]:
            raise AssertionError(f"the state dict lacks the masks {lacking}")
        for _, mask in self._pairs:
            mask.set_value(state.pop(mask.name))
        self._optimizer.set_state_dict(state)


def decorate(optimizer: Any) -> OptimizerWithSparsityGuarantee:
    """Make an optimiser keep the zeros that `prune_model` puts in its parameters."""
    return OptimizerWithSparsityGuarantee(optimizer)


export(globals())
