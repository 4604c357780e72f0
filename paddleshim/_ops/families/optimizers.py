"""The steps of the optimisers other than Adam."""

from __future__ import annotations

from typing import Any

from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import as_dtype, as_scalar, builds, k, updates
from paddleshim._ops.families.steps import (
    MASTER,
    MASTER_OUT,
    MIXED,
    define_step,
    for_each,
    listed,
    outputs_for,
    step,
)
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, operand

# Gradient descent and momentum

_VELOCITY = outputs_for(f"param velocity {MASTER}")
_PENALTY = {"regularization_method": "", "regularization_coeff": 0.0}
_RESCALED = {**MIXED, "rescale_grad": 1.0}
_MOMENTUM = f"param grad velocity learning_rate {MASTER}"

define_step(
    "sgd_:sgd", f"param learning_rate grad {MASTER}", outputs_for(f"param {MASTER}"), **MIXED
)
define_step(
    "momentum_:momentum", _MOMENTUM, _VELOCITY, mu=0.0, use_nesterov=False, **_PENALTY, **_RESCALED
)
define_step(
    "merged_momentum_:merged_momentum",
    listed(_MOMENTUM),
    listed(_VELOCITY),
    mu=0.0,
    use_nesterov=False,
    regularization_method=A([], type="strs"),
    regularization_coeff=A([], type="floats"),
    **_RESCALED,
)
define_step(
    "sparse_momentum",
    f"param grad velocity index learning_rate {MASTER}",
    _VELOCITY,
    mu=0.0,
    axis=operand(0, tensor="Axis"),
    use_nesterov=False,
    **_PENALTY,
    **_RESCALED,
)
define(
    "lars_momentum_:lars_momentum",
    f"{listed(_MOMENTUM)} -> {listed(_VELOCITY)}",
    "Param Grad Velocity LearningRate ParamOut VelocityOut -> ParamOut VelocityOut",
    mu=0.0,
    lars_coeff=0.001,
    lars_weight_decay=A([0.0005], type="floats"),
    epsilon=0.0,
    **_RESCALED,
)
define(
    "asgd_:",
    f"param grad learning_rate d y n {MASTER} -> {outputs_for(f'param d y {MASTER}')}",
    **MIXED,
)
define(
    "rprop_:",
    f"param grad prev learning_rate {MASTER} learning_rate_range etas "
    f"-> {outputs_for(f'param prev learning_rate {MASTER}')}",
    **MIXED,
)

updates("sgd_")(lambda **arguments: step("sgd_", **arguments))


@updates("momentum_")
def _momentum(
    velocity: TensorBase, regularization_method: str, regularization_coeff: float, **others: Any
) -> None:
    l2_coeff = regularization_coeff if regularization_method == "l2_decay" else 0.0
    step("momentum_", velocities=[velocity], l2_coeff=l2_coeff, **others)


@updates("merged_momentum_")
def _merged_momentum(
    mu: float, use_nesterov: bool, multi_precision: bool, rescale_grad: float, **lists: Any
) -> None:
    shared = {"mu": mu, "use_nesterov": use_nesterov, "rescale_grad": rescale_grad}
    for own in for_each(len(lists["param"]), **lists):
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
    for own in for_each(len(param), **lists, decay=[decay] if isinstance(decay, float) else decay):
        step("lars_momentum_", **own, **shared)


@updates("asgd_")
def _asgd(grad: TensorBase, learning_rate: Any, d: Any, y: Any, n: Any, **others: Any) -> None:
    """`d` is the sum of the last `n` gradients, and `y` the oldest of them."""
    k.copy_each_([d, y], [k.add(k.subtract(d, y), as_dtype(grad, d._spec.dtype)), grad])
    rate = k.divide(learning_rate, as_dtype(n, learning_rate._spec.dtype))
    step("sgd_", grad=d, learning_rate=rate, **others)


@updates("rprop_")
def _rprop(prev: Any, learning_rate: Any, learning_rate_range: Any, **others: Any) -> None:
    sizes = {"step_sizes": [learning_rate], "size_range": learning_rate_range}
    step("rprop_", prevs=[prev], **sizes, **others)


# Steps that are scaled by the squares of past gradients

_ADAGRAD = "param grad moment learning_rate"
define_step(
    "adagrad_:adagrad",
    f"{_ADAGRAD} {MASTER}",
    outputs_for(f"param moment {MASTER}"),
    epsilon=1e-6,
    **MIXED,
)
define_step("decayed_adagrad", _ADAGRAD, outputs_for("param moment"), decay=0.95, epsilon=1e-6)
define_step(
    "adadelta_:adadelta",
    f"param grad avg_squared_grad avg_squared_update learning_rate? {MASTER}",
    "param_out@param moment_out:AvgSquaredGradOut@avg_squared_grad "
    f"inf_norm_out:AvgSquaredUpdateOut@avg_squared_update {MASTER_OUT}",
    rho=0.95,
    epsilon=1e-6,
    **MIXED,
)
define_step(
    "rmsprop_:rmsprop",
    f"param mean_square grad moment learning_rate mean_grad? {MASTER}",
    outputs_for("param moment mean_square mean_grad?")
    + " master_param_outs:MasterParamOut@master_param?",
    epsilon=1e-10,
    decay=A(0.9, parameter="rho"),
    momentum=0.0,
    centered=False,
    **MIXED,
)
define_step(
    "ftrl",
    "param squared_accumulator linear_accumulator grad learning_rate",
    "param_out@param squared_accum_out@squared_accumulator linear_accum_out@linear_accumulator",
    l1=0.0,
    l2=0.0,
    lr_power=-0.5,
)


@updates("adagrad_ decayed_adagrad")
def _adagrad(name: str, moment: TensorBase, **others: Any) -> None:
    step(f"{name.removesuffix('_')}_", moments=[moment], **others)


@updates("adadelta_")
def _adadelta(
    avg_squared_grad: Any, avg_squared_update: Any, learning_rate: Any, **others: Any
) -> None:
    """Before Paddle 2.5 it had no learning rate."""
    others |= {"squared_grads": [avg_squared_grad], "squared_updates": [avg_squared_update]}
    rate = 1.0 if learning_rate is None else learning_rate
    step("adadelta_", learning_rate=rate, **others)


@updates("rmsprop_")
def _rmsprop(moment: Any, mean_square: Any, mean_grad: Any, **others: Any) -> None:
    if others["centered"] and mean_grad is None:
        raise ValueError("(InvalidArgument) centered rmsprop needs the mean gradient")
    others |= {"velocities": [moment], "mean_squares": [mean_square]}
    step("rmsprop_", mean_grads=[mean_grad] if others["centered"] else [], **others)


@updates("ftrl")
def _ftrl(squared_accumulator: Any, linear_accumulator: Any, **others: Any) -> None:
    step("ftrl_", squares=[squared_accumulator], linears=[linear_accumulator], **others)


# Steps that only Paddle's operators offer

_PLAIN_STEP = "param grad learning_rate"
define_step("dpsgd", _PLAIN_STEP, "param_out", clip=10.0, batch_size=16.0, sigma=1.0, seed=0)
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
