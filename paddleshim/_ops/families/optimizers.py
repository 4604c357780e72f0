"""The optimisers' steps, one parameter at a time or in lists."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import as_dtype, as_scalar, builds, k, run, updates
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import camel_case, define, hint, operand

_MASTER, _MASTER_OUT = "master_param?", "master_param_out@master_param?"
_MIXED = {"multi_precision": False}


def _define(names: str, inputs: str, outputs: str, /, **attributes: Any) -> None:
    """`_legacy_C_ops` takes a step's outputs after its inputs, but not its switches."""
    words = [re.sub(r"@.*|[?*]", "", word) for word in f"{inputs} {outputs}".split()]
    slots = [word.partition(":")[2] or camel_case(word) for word in words]
    legacy_call = " ".join(slot for slot in slots if slot != "SkipUpdate")
    define(names, f"{inputs} -> {outputs}", legacy_call, **attributes)


def _outputs(inputs: str) -> str:
    """An output `NAME_out` for each of these inputs, with the same marks."""
    return re.sub(r"(\w+)", r"\1_out@\1", inputs)


def _listed(slots: str) -> str:
    return " ".join(f"{word}*" for word in slots.split())


def _step(
    kernel: str,
    param: TensorBase,
    grad: TensorBase,
    master_param: TensorBase | None = None,
    multi_precision: bool = False,
    **arguments: Any,
) -> None:
    """Step a parameter, or its float32 master and then copy that to it."""
    if multi_precision and master_param is not None:
        run(kernel, [master_param], [grad], **arguments)
        k.copy_each_([param], [master_param])
    else:
        run(kernel, [param], [grad], **arguments)


def _each(count: int, **lists: Sequence[Any] | None) -> list[dict[str, Any]]:
    """The arguments for each of `count` parameters. A list of one item serves them all."""
    for name, items in lists.items():
        if items and len(items) not in (1, count):
            raise ValueError(f"{name} has {len(items)} items for {count} parameters")
    return [
        {name: items[at % len(items)] if items else None for name, items in lists.items()}
        for at in range(count)
    ]


# Gradient descent and momentum

_VELOCITY = _outputs(f"param velocity {_MASTER}")
_PENALTY = {"regularization_method": "", "regularization_coeff": 0.0}
_RESCALED = {**_MIXED, "rescale_grad": 1.0}
_MOMENTUM = f"param grad velocity learning_rate {_MASTER}"

_define("sgd_:sgd", f"param learning_rate grad {_MASTER}", _outputs(f"param {_MASTER}"), **_MIXED)
_define(
    "momentum_:momentum", _MOMENTUM, _VELOCITY, mu=0.0, use_nesterov=False, **_PENALTY, **_RESCALED
)
_define(
    "merged_momentum_:merged_momentum",
    _listed(_MOMENTUM),
    _listed(_VELOCITY),
    mu=0.0,
    use_nesterov=False,
    regularization_method=A([], type="strs"),
    regularization_coeff=A([], type="floats"),
    **_RESCALED,
)
_define(
    "sparse_momentum",
    f"param grad velocity index learning_rate {_MASTER}",
    _VELOCITY,
    mu=0.0,
    axis=operand(0, tensor="Axis"),
    use_nesterov=False,
    **_PENALTY,
    **_RESCALED,
)
define(
    "lars_momentum_:lars_momentum",
    f"{_listed(_MOMENTUM)} -> {_listed(_VELOCITY)}",
    "Param Grad Velocity LearningRate ParamOut VelocityOut -> ParamOut VelocityOut",
    mu=0.0,
    lars_coeff=0.001,
    lars_weight_decay=A([0.0005], type="floats"),
    epsilon=0.0,
    **_RESCALED,
)
define(
    "asgd_:",
    f"param grad learning_rate d y n {_MASTER} -> {_outputs(f'param d y {_MASTER}')}",
    **_MIXED,
)
define(
    "rprop_:",
    f"param grad prev learning_rate {_MASTER} learning_rate_range etas "
    f"-> {_outputs(f'param prev learning_rate {_MASTER}')}",
    **_MIXED,
)

updates("sgd_")(lambda **arguments: _step("sgd_", **arguments))


@updates("momentum_")
def _momentum(
    velocity: TensorBase, regularization_method: str, regularization_coeff: float, **others: Any
) -> None:
    l2_coeff = regularization_coeff if regularization_method == "l2_decay" else 0.0
    _step("momentum_", velocities=[velocity], l2_coeff=l2_coeff, **others)


@updates("merged_momentum_")
def _merged_momentum(
    mu: float, use_nesterov: bool, multi_precision: bool, rescale_grad: float, **lists: Any
) -> None:
    shared = {"mu": mu, "use_nesterov": use_nesterov, "rescale_grad": rescale_grad}
    for own in _each(len(lists["param"]), **lists):
        _momentum(**own, **shared, multi_precision=multi_precision)


@updates("sparse_momentum")
def _sparse_momentum(
    param: TensorBase, grad: TensorBase, index: TensorBase, axis: Any, **others: Any
) -> None:
    whole = k.index_add(k.full_like(param, 0, grad._spec.dtype), k.flatten(index), axis, grad)
    _momentum(param=param, grad=whole, **others)


@updates("lars_momentum_")
def _lars_momentum(
    param: Any, grad: Any, velocity: Any, learning_rate: Any, master_param: Any, **shared: Any
) -> None:
    decay = shared.pop("lars_weight_decay")
    lists = {"param": param, "grad": grad, "learning_rate": learning_rate}
    lists |= {"master_param": master_param, "velocities": [[item] for item in velocity]}
    for own in _each(len(param), **lists, decay=[decay] if isinstance(decay, float) else decay):
        _step("lars_momentum_", **own, **shared)


@updates("asgd_")
def _asgd(grad: TensorBase, learning_rate: Any, d: Any, y: Any, n: Any, **others: Any) -> None:
    """`d` is the sum of the last `n` gradients, and `y` the oldest of them."""
    k.copy_each_([d, y], [k.add(k.subtract(d, y), as_dtype(grad, d._spec.dtype)), grad])
    rate = k.divide(learning_rate, as_dtype(n, learning_rate._spec.dtype))
    _step("sgd_", grad=d, learning_rate=rate, **others)


@updates("rprop_")
def _rprop(prev: Any, learning_rate: Any, learning_rate_range: Any, **others: Any) -> None:
    sizes = {"step_sizes": [learning_rate], "size_range": learning_rate_range}
    _step("rprop_", prevs=[prev], **sizes, **others)


# Adam and its relatives

_BETAS = {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8}
_TENSOR_BETAS = {
    name: operand(value, tensor=f"{name.title()}Tensor") for name, value in _BETAS.items()
}
_LAZY = {"lazy_mode": hint(False), "min_row_size_to_use_multithread": hint(1000, type="long")}
_VARIANTS = {**_MIXED, "use_global_beta_pow": False, "amsgrad": False}
_MOMENTS = f"moment1 moment2 moment2_max? beta1_pow beta2_pow {_MASTER}"
_ADAM = f"param grad learning_rate {_MOMENTS}"
_ADAM_OUT = _outputs(f"param moment1 moment2 moment2_max? beta1_pow? beta2_pow? {_MASTER}")

_define("adam_:adam", f"{_ADAM} skip_update?", _ADAM_OUT, **_TENSOR_BETAS, **_LAZY, **_VARIANTS)
_define(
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
_define("merged_adam_:merged_adam", _listed(_ADAM), _listed(_ADAM_OUT), **_BETAS, **_VARIANTS)
_define(
    "adamax_:adamax",
    f"param grad learning_rate moment inf_norm beta1_pow {_MASTER}",
    _outputs(f"param moment inf_norm {_MASTER}"),
    **_BETAS,
    **_MIXED,
)
_define(
    "lamb_:lamb",
    f"param grad learning_rate moment1 moment2 beta1_pow beta2_pow {_MASTER} skip_update?",
    _outputs("param moment1 moment2 beta1_pow? beta2_pow?")
    + " master_param_outs:MasterParamOut@master_param?",
    weight_decay=A(0.0, parameter="decay"),
    **_BETAS | {"epsilon": 1e-6},
    always_adapt=False,
    **_MIXED,
)
for _name, _state, _own in (
    ("nadam_:", "momentum_decay_pow beta2_pow mu_product", {"momentum_decay": 0.004}),
    ("radam_:", "beta1_pow beta2_pow rho", {}),
):
    _slots = f"{_state} moment1 moment2 {_MASTER}"
    _slots = f"param grad learning_rate {_slots} -> {_outputs(f'param {_slots}')}"
    define(_name, _slots, **_BETAS, **_own, **_MIXED)

#: The kernels' names for state. They take a list of each.
_PLURALS = {"moment1": "moments1", "moment2": "moments2", "momentum_decay_pow": "decay_pows"}


def _as_lists(arguments: dict[str, Any], names: str) -> dict[str, Any]:
    """The arguments, with the named state as the kernels take it."""
    state = names.split()
    others = {name: value for name, value in arguments.items() if name not in state}
    return others | {_PLURALS.get(name, f"{name}s"): [arguments[name]] for name in state}


def _skip(skip_update: TensorBase | None) -> Any:
    return False if skip_update is None else skip_update


@updates("adam_")
def _adam(
    moment2_max: Any,
    amsgrad: bool,
    use_global_beta_pow: bool,
    skip_update: Any = None,
    decay: float = 0.0,
    **others: Any,
) -> None:
    if amsgrad and moment2_max is None:
        raise ValueError("(InvalidArgument) amsgrad needs the largest second moment")
    if use_global_beta_pow:  # the program advances them itself, once for all parameters
        others |= {name: k.assign(others[name]) for name in ("beta1_pow", "beta2_pow")}
    _step(
        "adam_",
        **_as_lists(others, "moment1 moment2 beta1_pow beta2_pow"),
        moments2_max=[moment2_max] if amsgrad else [],
        decay=decay,
        lazy_mode=False,
        skip=_skip(skip_update),
    )


@updates("adamw_")
def _adamw(
    learning_rate: Any, lr_ratio: float, coeff: float, with_decay: bool, **others: Any
) -> None:
    rate = learning_rate if lr_ratio == 1 else k.scale(learning_rate, lr_ratio)
    _adam(learning_rate=rate, decay=coeff if with_decay else 0.0, **others)


@updates("merged_adam_")
def _merged_adam(**arguments: Any) -> None:
    shared = {name: arguments.pop(name) for name in (*_BETAS, *_VARIANTS)}
    for own in _each(len(arguments["param"]), **arguments):
        _adam(**own, **shared)


@updates("adamax_")
def _adamax(beta1_pow: TensorBase, **others: Any) -> None:
    """The operator leaves the power for its caller to advance."""
    _step("adamax_", beta1_pows=[k.assign(beta1_pow)], **_as_lists(others, "moment inf_norm"))


@updates("lamb_")
def _lamb(skip_update: Any, **others: Any) -> None:
    state = _as_lists(others, "moment1 moment2 beta1_pow beta2_pow")
    _step("lamb_", skip=_skip(skip_update), **state)


@updates("nadam_")
def _nadam(**arguments: Any) -> None:
    state = "momentum_decay_pow beta2_pow mu_product moment1 moment2"
    _step("nadam_", **_as_lists(arguments, state))


@updates("radam_")
def _radam(**arguments: Any) -> None:
    _step("radam_", **_as_lists(arguments, "beta1_pow beta2_pow rho moment1 moment2"))


# Steps that are scaled by the squares of past gradients

_ADAGRAD = "param grad moment learning_rate"
_define(
    "adagrad_:adagrad",
    f"{_ADAGRAD} {_MASTER}",
    _outputs(f"param moment {_MASTER}"),
    epsilon=1e-6,
    **_MIXED,
)
_define("decayed_adagrad", _ADAGRAD, _outputs("param moment"), decay=0.95, epsilon=1e-6)
_define(
    "adadelta_:adadelta",
    f"param grad avg_squared_grad avg_squared_update learning_rate? {_MASTER}",
    "param_out@param moment_out:AvgSquaredGradOut@avg_squared_grad "
    f"inf_norm_out:AvgSquaredUpdateOut@avg_squared_update {_MASTER_OUT}",
    rho=0.95,
    epsilon=1e-6,
    **_MIXED,
)
_define(
    "rmsprop_:rmsprop",
    f"param mean_square grad moment learning_rate mean_grad? {_MASTER}",
    _outputs("param moment mean_square mean_grad?")
    + " master_param_outs:MasterParamOut@master_param?",
    epsilon=1e-10,
    decay=A(0.9, parameter="rho"),
    momentum=0.0,
    centered=False,
    **_MIXED,
)
_define(
    "ftrl",
    "param squared_accumulator linear_accumulator grad learning_rate",
    "param_out@param squared_accum_out@squared_accumulator linear_accum_out@linear_accumulator",
    l1=0.0,
    l2=0.0,
    lr_power=-0.5,
)


@updates("adagrad_ decayed_adagrad")
def _adagrad(name: str, moment: TensorBase, **others: Any) -> None:
    _step(f"{name.removesuffix('_')}_", moments=[moment], **others)


@updates("adadelta_")
def _adadelta(
    avg_squared_grad: Any, avg_squared_update: Any, learning_rate: Any, **others: Any
) -> None:
    """Before Paddle 2.5 it had no learning rate."""
    state = {"squared_grads": [avg_squared_grad], "squared_updates": [avg_squared_update]}
    rate = 1.0 if learning_rate is None else learning_rate
    _step("adadelta_", learning_rate=rate, **state, **others)


@updates("rmsprop_")
def _rmsprop(moment: Any, mean_square: Any, mean_grad: Any, **others: Any) -> None:
    if others["centered"] and mean_grad is None:
        raise ValueError("(InvalidArgument) centered rmsprop needs the mean gradient")
    state = {"velocities": [moment], "mean_squares": [mean_square]}
    _step("rmsprop_", mean_grads=[mean_grad] if others["centered"] else [], **state, **others)


@updates("ftrl")
def _ftrl(squared_accumulator: Any, linear_accumulator: Any, **others: Any) -> None:
    _step("ftrl_", squares=[squared_accumulator], linears=[linear_accumulator], **others)


# Steps that only Paddle's operators offer

_PLAIN_STEP = "param grad learning_rate"
_define("dpsgd", _PLAIN_STEP, "param_out", clip=10.0, batch_size=16.0, sigma=1.0, seed=0)
define("legacy_proximal_gd:proximal_gd", f"{_PLAIN_STEP} -> param_out", l1=0.0, l2=0.0)
define(
    "legacy_proximal_adagrad:proximal_adagrad",
    "param moment grad learning_rate -> param_out moment_out",
    l1=0.0,
    l2=0.0,
)


@builds("dpsgd")
def _dpsgd(
    param: Any, grad: Any, learning_rate: Any, clip: float, batch_size: float, **noise: Any
) -> Any:
    """As in Paddle, one draw of noise is added to every element."""
    drawn = k.gaussian([], 0.0, noise["sigma"] / batch_size, noise["seed"], grad._spec.dtype)
    (clipped,) = k.clip_each_by_norm([grad], clip)
    return k.subtract(param, k.multiply(k.add(clipped, drawn), as_scalar(learning_rate)))


@builds("legacy_proximal_gd")
def _proximal_gd(param: Any, grad: Any, learning_rate: Any, l1: float, l2: float) -> Any:
    rate = as_scalar(learning_rate)
    moved = k.subtract(param, k.multiply(grad, rate))
    size = k.relu(k.subtract(k.abs(moved), k.scale(rate, l1)))
    return k.divide(k.multiply(k.sign(moved), size), k.scale(rate, l2, 1.0))


@builds("legacy_proximal_adagrad")
def _proximal_adagrad(moment: TensorBase, grad: TensorBase, **others: Any) -> Any:
    moment = k.add(moment, k.square(grad))
    return _proximal_gd(grad=k.divide(grad, k.sqrt(moment)), **others), moment
