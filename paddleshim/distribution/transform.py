"""Functions of random variables, with their inverses and the determinants of their Jacobians."""

from __future__ import annotations

import enum
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from paddleshim import tensor
from paddleshim._core.aliases import TensorLike
from paddleshim._core.spec import UNKNOWN, broadcast
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels.activation import logsigmoid
from paddleshim._kernels.axes import positive_axis
from paddleshim.distribution import constraint, variable
from paddleshim.distribution._maths import event_log_det, sum_rightmost
from paddleshim.distribution._parameters import check_kind

Shape = Sequence[int]
_VECTORS = variable.Independent(variable.real, 1)
_SIMPLEX = variable.Variable(False, 1, constraint.simplex)


class Type(enum.Enum):
    """What kind of function a transform is."""

    BIJECTION = "bijection"
    INJECTION = "injection"
    SURJECTION = "surjection"
    OTHER = "other"

    @classmethod
    def is_injective(cls, kind: Type) -> bool:
        return kind in (cls.BIJECTION, cls.INJECTION)


def _event(value: Any, space: variable.Variable) -> Any:
    check_kind(value, TensorBase, "the input of a transform")
    if value.ndim < space.event_rank:
        raise ValueError(f"this transform needs {space.event_rank} axes, but has {value.ndim}")
    return value


def _check_transforms(transforms: Any) -> None:
    check_kind(transforms, Sequence, "transforms")
    for transform in transforms:
        check_kind(transform, Transform, "each of transforms")


class Transform:
    """A differentiable function of a random variable.

    A subclass gives `_forward`, `_inverse`, and `_forward_log_det_jacobian` or
    `_inverse_log_det_jacobian`. It may also give `_type`, `_domain`, `_codomain`, `_forward_shape`
    and `_inverse_shape`.
    """

    _type = Type.INJECTION
    _domain: Any = variable.real
    _codomain: Any = variable.real

    def __call__(self, input: Any) -> Any:
        """Apply it to a tensor or a distribution, or follow it by another transform."""
        return _apply(input, self)

    def forward(self, x: TensorLike) -> TensorLike:
        """The function."""
        return self._forward(_event(x, self._domain))

    def inverse(self, y: TensorLike) -> TensorLike:
        """Its inverse."""
        return self._inverse(_event(y, self._codomain))

    def forward_log_det_jacobian(self, x: TensorLike) -> TensorLike:
        """The logarithm of the factor by which `forward` stretches volume at `x`."""
        x = _event(x, self._domain)
        if not self._is_injective():
            raise NotImplementedError(f"{type(self).__name__} is not injective")
        return self._log_det(x, "forward", "inverse", self.forward)

    def inverse_log_det_jacobian(self, y: TensorLike) -> TensorLike:
        """The logarithm of the factor by which `inverse` stretches volume at `y`."""
        return self._log_det(_event(y, self._codomain), "inverse", "forward", self._inverse)

    def forward_shape(self, shape: Shape) -> Shape:
        """The shape that `forward` gives for this one."""
        check_kind(shape, Sequence, "shape")
        return self._forward_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        """The shape that `inverse` gives for this one."""
        check_kind(shape, Sequence, "shape")
        return self._inverse_shape(shape)

    def _is_injective(self) -> bool:
        return Type.is_injective(self._type)

    def _log_det(self, at: Any, way: str, opposite: str, move: Callable[[Any], Any]) -> Any:
        if direct := getattr(self, f"_{way}_log_det_jacobian", None):
            return direct(at)
        if reverse := getattr(self, f"_{opposite}_log_det_jacobian", None):
            return -reverse(move(at))
        raise NotImplementedError(f"{type(self).__name__} gives no determinant in either direction")

    def _forward(self, x: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no _forward")

    def _inverse(self, y: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no _inverse")

    def _forward_shape(self, shape: Shape) -> Shape:
        return shape

    def _inverse_shape(self, shape: Shape) -> Shape:
        return shape


# Element by element


class AbsTransform(Transform):
    """`abs(x)`. Its inverse gives both solutions."""

    _type, _codomain = Type.SURJECTION, variable.positive

    def _forward(self, x: Any) -> Any:
        return tensor.abs(x)

    def _inverse(self, y: Any) -> Any:
        return -y, y

    def _inverse_log_det_jacobian(self, y: Any) -> Any:
        return (tensor.zeros([], y.dtype),) * 2


class AffineTransform(Transform):
    """`loc + scale * x`. As in Paddle, the log-determinant has the shape of `scale`."""

    _type = Type.BIJECTION

    def __init__(self, loc: TensorLike, scale: TensorLike) -> None:
        check_kind(loc, TensorBase, "loc")
        check_kind(scale, TensorBase, "scale")
        self.loc, self.scale = loc, scale

    def _forward(self, x: Any) -> Any:
        return self.loc + self.scale * x

    def _inverse(self, y: Any) -> Any:
        return (y - self.loc) / self.scale

    def _forward_log_det_jacobian(self, x: Any) -> Any:
        return tensor.log(tensor.abs(self.scale))

    def _forward_shape(self, shape: Shape) -> Shape:
        return broadcast(shape, self.loc.shape, self.scale.shape)

    _inverse_shape = _forward_shape


class ExpTransform(Transform):
    """`exp(x)`."""

    _type, _codomain = Type.BIJECTION, variable.positive

    def _forward(self, x: Any) -> Any:
        return tensor.exp(x)

    def _inverse(self, y: Any) -> Any:
        return tensor.log(y)

    def _forward_log_det_jacobian(self, x: Any) -> Any:
        return x


class PowerTransform(Transform):
    """`x ** power`."""

    _type, _codomain = Type.BIJECTION, variable.positive

    def __init__(self, power: TensorLike) -> None:
        check_kind(power, TensorBase, "power")
        self.power = power

    def _forward(self, x: Any) -> Any:
        return x**self.power

    def _inverse(self, y: Any) -> Any:
        return y ** (1 / self.power)

    def _forward_log_det_jacobian(self, x: Any) -> Any:
        return tensor.log(tensor.abs(self.power * x ** (self.power - 1)))

    def _forward_shape(self, shape: Shape) -> Shape:
        return broadcast(shape, self.power.shape)

    _inverse_shape = _forward_shape


class SigmoidTransform(Transform):
    """`1 / (1 + exp(-x))`."""

    _codomain = variable.Variable(False, 0, constraint.Range(0.0, 1.0))

    def _forward(self, x: Any) -> Any:
        return tensor.sigmoid(x)

    def _inverse(self, y: Any) -> Any:
        return tensor.log(y) - tensor.log1p(-y)

    def _forward_log_det_jacobian(self, x: Any) -> Any:
        return logsigmoid(x) + logsigmoid(-x)


class TanhTransform(Transform):
    """`tanh(x)`."""

    _type, _codomain = Type.BIJECTION, variable.Variable(False, 0, constraint.Range(-1.0, 1.0))

    def _forward(self, x: Any) -> Any:
        return tensor.tanh(x)

    def _inverse(self, y: Any) -> Any:
        return tensor.atanh(y)

    def _forward_log_det_jacobian(self, x: Any) -> Any:
        return 2 * (math.log(2) - x + logsigmoid(2 * x))


# Of vectors and larger events


def _grown(shape: Shape, by: int) -> Shape:
    if not shape:
        raise ValueError("this transform needs a shape of at least one axis")
    return (*shape[:-1], UNKNOWN if shape[-1] == UNKNOWN else shape[-1] + by) if by else shape


class SoftmaxTransform(Transform):
    """The softmax of the last axis. Its inverse gives one of the many solutions."""

    _type, _domain, _codomain = Type.OTHER, _VECTORS, _SIMPLEX

    def _forward(self, x: Any) -> Any:
        return tensor.softmax(x, -1)

    def _inverse(self, y: Any) -> Any:
        return tensor.log(y)

    def _forward_shape(self, shape: Shape) -> Shape:
        return _grown(shape, 0)

    _inverse_shape = _forward_shape


class StickBreakingTransform(Transform):
    """Vectors to the simplex of one more element: each takes a share of what is left."""

    _type, _domain, _codomain = Type.BIJECTION, _VECTORS, _SIMPLEX

    @staticmethod
    def _log_rivals(x: Any) -> Any:
        """The offsets that take zero to equal shares."""
        return tensor.log(tensor.arange(x.shape[-1], 0, -1, dtype=x.dtype))

    def _forward(self, x: Any) -> Any:
        shares = tensor.sigmoid(x - self._log_rivals(x))
        whole, left = tensor.ones_like(x[..., :1]), tensor.cumprod(1 - shares, -1)
        return tensor.concat([shares, whole], -1) * tensor.concat([whole, left], -1)

    def _inverse(self, y: Any) -> Any:
        parts = y[..., :-1]
        left = 1 - tensor.cumsum(parts, -1)
        return tensor.log(parts) - tensor.log(left) + self._log_rivals(parts)

    def _forward_log_det_jacobian(self, x: Any) -> Any:
        parts = self._forward(x)[..., :-1]
        return (logsigmoid(self._log_rivals(x) - x) + tensor.log(parts)).sum(-1)

    def _forward_shape(self, shape: Shape) -> Shape:
        return _grown(shape, 1)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return _grown(shape, -1)


def _with_event(shape: Shape, old: Shape, new: Shape) -> Shape:
    rank = len(shape) - len(old)
    if rank < 0 or tuple(shape[rank:]) != old:
        raise ValueError(f"the shape must end in {old}, but it is {tuple(shape)}")
    return (*shape[:rank], *new)


def _reshaped(x: Any, old: Shape, new: Shape) -> Any:
    return tensor.reshape(x, [0] * (x.ndim - len(old)) + list(new))  # 0 keeps a size


class ReshapeTransform(Transform):
    """Events in another shape."""

    _type = Type.BIJECTION

    def __init__(self, in_event_shape: Shape, out_event_shape: Shape) -> None:
        check_kind(in_event_shape, Sequence, "in_event_shape")
        check_kind(out_event_shape, Sequence, "out_event_shape")
        if math.prod(in_event_shape) != math.prod(out_event_shape):
            raise ValueError(f"{in_event_shape} cannot be reshaped to {out_event_shape}")
        self.in_event_shape, self.out_event_shape = tuple(in_event_shape), tuple(out_event_shape)
        self._domain = variable.Independent(variable.real, len(in_event_shape))
        self._codomain = variable.Independent(variable.real, len(out_event_shape))

    def _forward(self, x: Any) -> Any:
        return _reshaped(x, self.in_event_shape, self.out_event_shape)

    def _inverse(self, y: Any) -> Any:
        return _reshaped(y, self.out_event_shape, self.in_event_shape)

    def _forward_log_det_jacobian(self, x: Any) -> Any:
        return sum_rightmost(tensor.zeros_like(x), len(self.in_event_shape))

    def _forward_shape(self, shape: Shape) -> Shape:
        return _with_event(shape, self.in_event_shape, self.out_event_shape)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return _with_event(shape, self.out_event_shape, self.in_event_shape)


# Of other transforms


class ChainTransform(Transform):
    """Each of `transforms` in turn."""

    def __init__(self, transforms: Sequence[Transform]) -> None:
        _check_transforms(transforms)
        self.transforms = transforms
        if transforms:
            rank = growth = 0  # the least rank of an event that leaves each transform enough
            for transform in transforms:
                rank = max(rank, transform._domain.event_rank - growth)
                growth += transform._codomain.event_rank - transform._domain.event_rank
            first, last = transforms[0]._domain, transforms[-1]._codomain
            self._domain = variable.Independent(first, rank - first.event_rank)
            self._codomain = variable.Independent(last, rank + growth - last.event_rank)

    def _is_injective(self) -> bool:
        return all(transform._is_injective() for transform in self.transforms)

    def _forward(self, x: Any) -> Any:
        for transform in self.transforms:
            x = transform.forward(x)
        return x

    def _inverse(self, y: Any) -> Any:
        for transform in reversed(self.transforms):
            y = transform.inverse(y)
        return y

    def _forward_log_det_jacobian(self, x: Any) -> Any:
        total, rank = 0.0, self._domain.event_rank
        for transform in self.transforms:
            spare = rank - transform._domain.event_rank
            total = total + event_log_det(transform, x, spare)
            x, rank = transform.forward(x), spare + transform._codomain.event_rank
        return total

    def _forward_shape(self, shape: Shape) -> Shape:
        for transform in self.transforms:
            shape = transform.forward_shape(shape)
        return shape

    def _inverse_shape(self, shape: Shape) -> Shape:
        for transform in reversed(self.transforms):
            shape = transform.inverse_shape(shape)
        return shape


class IndependentTransform(Transform):
    """`base`, with `reinterpreted_batch_rank` more axes in each event."""

    def __init__(self, base: Transform, reinterpreted_batch_rank: int) -> None:
        check_kind(base, Transform, "base")
        if reinterpreted_batch_rank <= 0:
            raise ValueError(f"the rank must be positive, but received {reinterpreted_batch_rank}")
        self._base, self._reinterpreted_batch_rank = base, reinterpreted_batch_rank
        self._domain = variable.Independent(base._domain, reinterpreted_batch_rank)
        self._codomain = variable.Independent(base._codomain, reinterpreted_batch_rank)

    def _is_injective(self) -> bool:
        return self._base._is_injective()

    def _forward(self, x: Any) -> Any:
        return self._base.forward(x)

    def _inverse(self, y: Any) -> Any:
        return self._base.inverse(y)

    def _forward_log_det_jacobian(self, x: Any) -> Any:
        return event_log_det(self._base, x, self._reinterpreted_batch_rank)

    def _forward_shape(self, shape: Shape) -> Shape:
        return self._base.forward_shape(shape)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return self._base.inverse_shape(shape)


class StackTransform(Transform):
    """One of `transforms` for each index along `axis`."""

    def __init__(self, transforms: Sequence[Transform], axis: int = 0) -> None:
        _check_transforms(transforms)
        check_kind(axis, int, "axis")
        if not transforms:
            raise TypeError("transforms cannot be empty")
        self.transforms, self.axis = transforms, axis
        self._domain = variable.Stack([item._domain for item in transforms], axis)
        self._codomain = variable.Stack([item._codomain for item in transforms], axis)

    def _is_injective(self) -> bool:
        return all(transform._is_injective() for transform in self.transforms)

    def _each(self, method: str, value: Any) -> Any:
        axis, count = positive_axis(self.axis, value.ndim), len(self.transforms)
        if value.shape[axis] != count:
            raise ValueError(f"axis {axis} of {value.shape} must have {count} elements")
        pairs = zip(self.transforms, tensor.unstack(value, axis), strict=True)
        return tensor.stack([getattr(item, method)(part) for item, part in pairs], self.axis)

    def _forward(self, x: Any) -> Any:
        return self._each("forward", x)

    def _inverse(self, y: Any) -> Any:
        return self._each("inverse", y)

    def _forward_log_det_jacobian(self, x: Any) -> Any:
        return self._each("forward_log_det_jacobian", x)


__all__ = [name for name in dir() if name.endswith("Transform")]


@functools.singledispatch
def _apply(input: Any, transform: Transform) -> Any:
    """`transform(input)`. `TransformedDistribution` registers the case of a distribution."""
    is_transform = isinstance(input, Transform)
    return ChainTransform([transform, input]) if is_transform else transform.forward(input)
