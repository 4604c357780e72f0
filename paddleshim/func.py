"""Composable transforms of Paddle functions, on `torch.func`. Paddle itself has none.

They work in eager and in static mode. Arguments and results may be nested lists, tuples and dicts
of tensors. Inside a transform use these, not `backward` or `paddle.grad`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from paddleshim._core import nest
from paddleshim._core.namespace import export
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._core.tensor import Tensor, TensorBase, describe
from paddleshim._ir.lifting import Transform, lift, transforming
from paddleshim._ir.program import default_main_program

_Function = Callable[..., Any]
_Argnums = int | Sequence[int]


def _tensors(what: str, tree: Any) -> list[Any]:
    leaves = nest.flatten(tree)[0]
    for leaf in leaves:
        if not isinstance(leaf, TensorBase):
            raise TypeError(f"{what} must be tensors, but received {type(leaf).__name__}")
    return leaves


@dataclass
class _Call:
    """A function with its arguments, as a flat function of those at `positions`."""

    function: _Function
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    positions: Sequence[int]
    #: What it last returned, for its nesting.
    returned: Any = None

    def __post_init__(self) -> None:
        if not all(-len(self.args) <= at < len(self.args) for at in self.positions):
            raise ValueError(
                f"argnums is {self.positions}, but there are {len(self.args)} arguments"
            )
        self.chosen = tuple(self.args[at] for at in self.positions)
        self.tensors = _tensors("the transformed arguments", self.chosen)

    def __call__(self, *tensors: Any) -> list[Any]:
        args = list(self.args)
        for at, argument in zip(self.positions, nest.refill(self.chosen, tensors), strict=True):
            args[at] = argument
        with transforming():
            self.returned = self.function(*args, **self.kwargs)
        return _tensors("the results of a transformed function", self.returned)

    def like_arguments(self, leaves: Sequence[Any], argnums: _Argnums) -> Any:
        tree = nest.refill(self.chosen, leaves)
        return tree[0] if isinstance(argnums, int) else tree

    @property
    def specs(self) -> list[Spec]:
        return [x._spec.bare() for x in self.tensors]


def _spread(what: str, axes: Any, tree: Any) -> list[int | None]:
    """An axis for each leaf of `tree`, from one axis or from a nest of them."""
    if axes is None or isinstance(axes, int):
        return [axes] * len(nest.flatten(tree)[0])
    if isinstance(axes, dict) and isinstance(tree, dict) and axes.keys() == tree.keys():
        return [axis for key in sorted(tree) for axis in _spread(what, axes[key], tree[key])]
    if (
        isinstance(axes, (list, tuple))
        and isinstance(tree, (list, tuple))
        and len(axes) == len(tree)
    ):
        return [axis for pair in zip(axes, tree, strict=True) for axis in _spread(what, *pair)]
    raise ValueError(f"{what} is {axes!r}, which does not match the nesting of the values")


def _batch_size(tensors: Sequence[Any], axes: Sequence[int | None]) -> int:
    mapped = [(x, axis) for x, axis in zip(tensors, axes, strict=True) if axis is not None]
    if not mapped:
        raise ValueError("vmap needs at least one argument to map over")
    for x, axis in mapped:
        if not -x.ndim <= axis < x.ndim:
            raise ValueError(f"vmap cannot map over axis {axis} of {describe(x)}")
    sizes = {x.shape[axis] for x, axis in mapped} - {UNKNOWN}
    if len(sizes) > 1:
        found = " and ".join(
            f"{x.shape[axis]} (axis {axis} of {describe(x)})" for x, axis in mapped
        )
        raise ValueError(f"vmap needs one batch size, but received {found}")
    return sizes.pop() if sizes else UNKNOWN


def _reshaped(spec: Spec, axis: int | None, size: int | None) -> Spec:
    """`spec` with a new axis of that size, or for None, without that axis."""
    shape = list(spec.shape)
    if axis is not None and size is None:
        del shape[axis]
    elif axis is not None and size is not None:
        if not -len(shape) - 1 <= axis <= len(shape):
            raise ValueError(f"vmap cannot put the batch at axis {axis} of {describe(spec)}")
        shape.insert(axis % (len(shape) + 1), size)
    return spec.with_shape(shape)


def vmap(f: _Function, in_axes: Any = 0, out_axes: Any = 0) -> _Function:
    """`f` for a whole batch at once: mapped over `in_axes`, with results stacked on `out_axes`.

    An axis of None passes an argument as it is; so are keyword arguments. Each sample draws its
    own random numbers.
    """

    @functools.wraps(f, updated=())
    def mapped(*args: Any, **kwargs: Any) -> Any:
        each = in_axes if isinstance(in_axes, (list, tuple)) else [in_axes] * len(args)
        if len(each) != len(args):
            raise ValueError(f"in_axes has {len(each)} entries for {len(args)} arguments")
        call = _Call(f, args, kwargs, [at for at, axis in enumerate(each) if axis is not None])
        axes = _spread("in_axes", [each[at] for at in call.positions], call.chosen)
        size = _batch_size(call.tensors, axes)

        def transform(function: _Function, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
            stacked = torch.func.vmap(function, tuple(axes), randomness="different")(*tensors)
            places = _spread("out_axes", out_axes, call.returned)
            if None in places:
                raise ValueError("every result of vmap needs an axis in out_axes")
            return [y.movedim(0, axis) for y, axis in zip(stacked, places, strict=True)]

        def results(specs: list[Spec]) -> list[Spec]:
            places = _spread("out_axes", out_axes, call.returned)
            return [_reshaped(spec, axis, size) for spec, axis in zip(specs, places, strict=True)]

        inner = [_reshaped(spec, axis, None) for spec, axis in zip(call.specs, axes, strict=True)]
        outputs = lift("vmap", transform, call, call.tensors, results, inner)
        return nest.refill(call.returned, outputs)

    return mapped


def value_and_grad(f: _Function, argnums: _Argnums = 0, has_aux: bool = False) -> _Function:
    """A function that returns what `f` does, and the gradient for the arguments at `argnums`.

    `f` returns a tensor of one element, or with `has_aux` a pair of that and anything else.
    """

    def checked(*args: Any, **kwargs: Any) -> Any:
        result = f(*args, **kwargs)
        if has_aux and not (isinstance(result, (list, tuple)) and len(result) == 2):
            raise TypeError("with has_aux the function must return a pair")
        value = result[0] if has_aux else result
        if not isinstance(value, TensorBase) or any(size != 1 for size in value.shape):
            found = describe(value) if isinstance(value, TensorBase) else type(value).__name__
            raise ValueError(f"grad needs a function that returns one element, not {found}")
        return result

    def transform(function: _Function, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        def scalar(inputs: Sequence[torch.Tensor]) -> tuple[torch.Tensor, list[torch.Tensor]]:
            outputs = function(*inputs)
            return outputs[0].reshape(()), outputs

        grads, outputs = torch.func.grad(scalar, has_aux=True)(tensors)
        return [*grads, *outputs]

    @functools.wraps(f, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        call = _Call(checked, args, kwargs, nest.listed(argnums))
        flat = lift("value_and_grad", transform, call, call.tensors, lambda ys: call.specs + ys)
        count = len(call.tensors)
        return nest.refill(call.returned, flat[count:]), call.like_arguments(flat[:count], argnums)

    return differentiated


def grad(f: _Function, argnums: _Argnums = 0, has_aux: bool = False) -> _Function:
    """A function that returns the gradient of `f`, and with `has_aux` also its second result."""
    both = value_and_grad(f, argnums, has_aux)

    @functools.wraps(f, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        value, grads = both(*args, **kwargs)
        return (grads, value[1]) if has_aux else grads

    return differentiated


def _jacobian(name: str, torch_form: _Function, f: _Function, argnums: _Argnums) -> _Function:
    def transform(function: _Function, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        rows = torch_form(lambda inputs: function(*inputs))(list(tensors))
        return [block for row in rows for block in row]

    @functools.wraps(f, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        call = _Call(f, args, kwargs, nest.listed(argnums))

        def results(ys: list[Spec]) -> list[Spec]:
            like = {"jacrev": lambda y, x: x, "jacfwd": lambda y, x: y}[name]
            return [like(y, x).with_shape(y.shape + x.shape) for y in ys for x in call.specs]

        flat, count = lift(name, transform, call, call.tensors, results), len(call.tensors)
        rows = [flat[at : at + count] for at in range(0, len(flat), count)]
        return nest.refill(call.returned, [call.like_arguments(row, argnums) for row in rows])

    return differentiated


def jacrev(f: _Function, argnums: _Argnums = 0) -> _Function:
    """A function for the Jacobian of `f`, of shape `y.shape + x.shape`, by reverse mode."""
    return _jacobian("jacrev", torch.func.jacrev, f, argnums)


def jacfwd(f: _Function, argnums: _Argnums = 0) -> _Function:
    """As `jacrev`, by forward mode, which is cheaper for few inputs and many outputs."""
    return _jacobian("jacfwd", functools.partial(torch.func.jacfwd, randomness="same"), f, argnums)


def hessian(f: _Function, argnums: _Argnums = 0) -> _Function:
    """A function that returns the second derivatives of `f`."""
    return jacfwd(jacrev(f, argnums), argnums)


def _check_vectors(what: str, specs: Sequence[Spec], vectors: Sequence[Any]) -> None:
    if len(specs) != len(vectors):
        raise ValueError(f"there are {len(specs)} {what}s, but {len(vectors)} vectors for them")
    for spec, v in zip(specs, vectors, strict=True):
        if not spec.admits(v.shape):
            raise ValueError(f"an {what} is {describe(spec)}, but its vector is {describe(v)}")


def _product(
    name: str, transform: Transform, call: _Call, vectors: list[Any], results: _Function
) -> tuple[Any, list[Any]]:
    """Run a transform that takes the arguments and then vectors, and returns results likewise."""
    flat = lift(name, transform, call, [*call.tensors, *vectors], results, call.specs)
    count = len(nest.flatten(call.returned)[0])
    return nest.refill(call.returned, flat[:count]), flat[count:]


def vjp(f: _Function, primals: Sequence[Any], cotangents: Any = None) -> tuple[Any, Any]:
    """`f(*primals)`, and the gradient for each primal. `cotangents` default to ones."""
    vectors, count = _tensors("cotangents", cotangents), len(nest.flatten(primals)[0])

    def checked(*args: Any) -> Any:
        result = f(*args)
        if vectors:
            _check_vectors("output", [y._spec for y in _tensors("results", result)], vectors)
        return result

    def transform(function: _Function, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        outputs, pull = torch.func.vjp(function, *tensors[:count])[:2]
        return [*outputs, *pull(list(tensors[count:]) or [torch.ones_like(y) for y in outputs])]

    call = _Call(checked, primals, {}, range(len(primals)))
    outputs, grads = _product("vjp", transform, call, vectors, lambda ys: ys + call.specs)
    return outputs, nest.refill(call.chosen, grads)


def jvp(f: _Function, primals: Sequence[Any], tangents: Any = None) -> tuple[Any, Any]:
    """`f(*primals)`, and its derivative along `tangents`, which default to ones."""
    call, vectors = _Call(f, primals, {}, range(len(primals))), _tensors("tangents", tangents)
    count = len(call.tensors)
    if vectors:
        _check_vectors("input", call.specs, vectors)

    def transform(function: _Function, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        xs = tuple(tensors[:count])
        along = tuple(tensors[count:]) or tuple(map(torch.ones_like, xs))
        outputs, derivatives = torch.func.jvp(function, xs, along)[:2]
        return [*outputs, *derivatives]

    outputs, derivatives = _product("jvp", transform, call, vectors, lambda ys: ys + ys)
    return outputs, nest.refill(outputs, derivatives)


def functional_call(layer: Any, state: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
    """`layer(*args, **kwargs)`, with `state` in place of the layer's tensors that it names."""
    own = layer.to_static_state_dict(use_hook=False)
    swaps: list[tuple[Any, str, Any, Any]] = []
    for name, given in state.items():
        if name not in own:
            raise KeyError(f"{type(layer).__name__} has no parameter or buffer {name!r}")
        if not own[name]._spec.admits(given.shape):
            raise ValueError(f"{name} is {describe(own[name])}, but received {describe(given)}")
        if isinstance(given, Tensor) and isinstance(own[name], Tensor):
            swaps.append((own[name], "_t", own[name]._t, given._t))
        else:
            variable, source = map(default_main_program().resolve, (own[name], given))
            swaps.append((variable, "value", variable.value, source.value))
    try:
        for holder, field, _, new in swaps:
            setattr(holder, field, new)
        return layer(*args, **kwargs)
    finally:
        for holder, field, old, _ in swaps:
            setattr(holder, field, old)


export(globals())
