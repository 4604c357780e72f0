"""The steps of Adam and its relatives."""

from __future__ import annotations

from typing import Any

from paddleshim._core.tensor import TensorBase
from paddleshim._ir.gradient import rows_of_gradient
from paddleshim._ops.builders import k, updates
from paddleshim._ops.families.steps import (
    MASTER,
    MIXED,
    define_step,
    for_each,
    listed,
    outputs_for,
    step,
)
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, hint, operand

_BETAS = {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8}
_TENSOR_BETAS = {
    name: operand(value, tensor=f"{name.title()}Tensor") for name, value in _BETAS.items()
}
_LAZY = {"lazy_mode": False, "min_row_size_to_use_multithread": hint(1000, type="long")}
_VARIANTS = {**MIXED, "use_global_beta_pow": False, "amsgrad": False}
_MOMENTS = f"moment1 moment2 moment2_max? beta1_pow beta2_pow {MASTER}"
_ADAM = f"param grad learning_rate {_MOMENTS}"
_ADAM_OUT = outputs_for(f"param moment1 moment2 moment2_max? beta1_pow? beta2_pow? {MASTER}")

define_step("adam_:adam", f"{_ADAM} skip_update?", _ADAM_OUT, **_TENSOR_BETAS, **_LAZY, **_VARIANTS)
define_step(
    "adamw_:adamw",
    f"{_ADAM} skip_update?",
    _ADAM_OUT,
    **_TENSOR_BETAS,
    lr_ratio=1.0,
    coeff=0.01,
    with_decay=False,
    **_LAZY,
    **_VARIANTS,
)
define_step("merged_adam_:merged_adam", listed(_ADAM), listed(_ADAM_OUT), **_BETAS, **_VARIANTS)
_FUSED = "moments1 moments2 moments2_max? beta1_pows beta2_pows master_params?"
define(
    "fused_adam_:fused_adam",
    "params=param* grads=grad* learning_rate moments1=moment1* moments2=moment2* "
    "moments2_max=moment2_max?* beta1_pows=beta1_pow* beta2_pows=beta2_pow* "
    f"master_params=master_param?* skip_update? -> {listed(outputs_for(f'params {_FUSED}'))}",
    "Params Grads LearningRate Moments1 Moments2 Moments2Max Beta1Pows Beta2Pows MasterParams "
    "SkipUpdate ParamsOut Moments1Out Moments2Out Moments2MaxOut Beta1PowsOut Beta2PowsOut "
    "MasterParamsOut",
    **_BETAS,
    chunk_size=hint(0),
    weight_decay=0.0,
    use_adamw=False,
    **_VARIANTS,
)
define_step(
    "adamax_:adamax",
    f"param grad learning_rate moment inf_norm beta1_pow {MASTER}",
    outputs_for(f"param moment inf_norm {MASTER}"),
    **_BETAS,
    **MIXED,
)
define_step(
    "lamb_:lamb",
    f"param grad learning_rate moment1 moment2 beta1_pow beta2_pow {MASTER} skip_update?",
    outputs_for("param moment1 moment2 beta1_pow? beta2_pow?")
    + " master_param_outs:MasterParamOut@master_param?",
    weight_decay=A(0.0, parameter="decay"),
    **_BETAS | {"epsilon": 1e-6},
    always_adapt=False,
    **MIXED,
)
for _name, _state, _own in (
    ("nadam_:", "momentum_decay_pow beta2_pow mu_product", {"momentum_decay": 0.004}),
    ("radam_:", "beta1_pow beta2_pow rho", {}),
):
    _slots = f"{_state} moment1 moment2 {MASTER}"
    _slots = f"param grad learning_rate {_slots} -> {outputs_for(f'param {_slots}')}"
    define(_name, _slots, **_BETAS, **_own, **MIXED)

#: The kernels' names for state. They take a list of each.
_PLURALS = {"moment1": "moments1", "moment2": "moments2", "momentum_decay_pow": "decay_pows"}


def _as_lists(arguments: dict[str, Any], names: str) -> dict[str, Any]:
    """The arguments, with the named state as the kernels take it."""
    state = names.split()
    others = {name: value for name, value in arguments.items() if name not in state}
    return others | {_PLURALS.get(name, f"{name}s"): [arguments[name]] for name in state}


def _get(arguments: dict[str, Any], names: str) -> list[Any]:
    return [arguments[name] for name in names.split()]


def _skip(skip_update: TensorBase | None) -> Any:
    return False if skip_update is None else skip_update


@updates("adam_")
def _adam(
    moment2_max: Any,
    amsgrad: bool,
    use_global_beta_pow: bool,
    skip_update: Any = None,
    lazy_mode: bool = False,
    decay: float = 0.0,
    **others: Any,
) -> None:
    if amsgrad and moment2_max is None:
        raise ValueError("(InvalidArgument) amsgrad needs the largest second moment")
    if use_global_beta_pow:  # the program advances them itself, once for all parameters
        others |= {name: k.assign(others[name]) for name in ("beta1_pow", "beta2_pow")}
    options = {"decay": decay, "skip": _skip(skip_update)}
    largest = [moment2_max] if amsgrad else []
    if others["master_param"] is None and (split := rows_of_gradient(*_get(others, "param grad"))):
        state = [*_get(others, "moment1 moment2"), *largest], _get(others, "beta1_pow beta2_pow")
        rates = _get(others, "beta1 beta2 epsilon")
        rows = others["param"], *split, others["learning_rate"]
        k.sparse_adam_(*rows, *state, *rates, lazy_mode=lazy_mode, **options)
    else:
        lists = _as_lists(others, "moment1 moment2 beta1_pow beta2_pow")
        step("adam_", **lists, moments2_max=largest, **options)


@updates("adamw_")
def _adamw(
    learning_rate: Any, lr_ratio: float, coeff: float, with_decay: bool, **others: Any
) -> None:
    rate = learning_rate if lr_ratio == 1 else k.scale(learning_rate, lr_ratio)
    _adam(learning_rate=rate, decay=coeff if with_decay else 0.0, **others)


@updates("merged_adam_")
def _merged_adam(**arguments: Any) -> None:
    shared = {name: arguments.pop(name) for name in (*_BETAS, *_VARIANTS)}
    for own in for_each(len(arguments["param"]), **arguments):
        _adam(**own, **shared)


@updates("fused_adam_")
def _fused_adam(weight_decay: float, use_adamw: bool, **arguments: Any) -> None:
    shared = {n: arguments.pop(n) for n in (*_BETAS, *_VARIANTS, "learning_rate", "skip_update")}
    for own in for_each(len(arguments["param"]), **arguments):
        _adam(**own, **shared, decay=weight_decay if use_adamw else 0.0)


@updates("adamax_")
def _adamax(beta1_pow: TensorBase, **others: Any) -> None:
    """The operator leaves the power for its caller to advance."""
    step("adamax_", beta1_pows=[k.assign(beta1_pow)], **_as_lists(others, "moment inf_norm"))


@updates("lamb_")
def _lamb(skip_update: Any, **others: Any) -> None:
    state = _as_lists(others, "moment1 moment2 beta1_pow beta2_pow")
    step("lamb_", skip=_skip(skip_update), **state)


@updates("nadam_")
def _nadam(**arguments: Any) -> None:
    state = "momentum_decay_pow beta2_pow mu_product moment1 moment2"
    step("nadam_", **_as_lists(arguments, state))


@updates("radam_")
def _radam(**arguments: Any) -> None:
    step("radam_", **_as_lists(arguments, "beta1_pow beta2_pow rho moment1 moment2"))
