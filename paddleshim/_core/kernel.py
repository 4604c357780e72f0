"""`@kernel`: one definition of an operator, on torch tensors, for every mode.

Calling a kernel on Tensors runs it in eager mode and records it in static mode. This is the
only place that asks which.
"""

from __future__ import annotations

import inspect
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, overload

import torch

from paddleshim._core import arguments, errors, integer_gradients, promotion, reversed_views
from paddleshim._core.arguments import DType, Kind, Tree
from paddleshim._core.lod import grouped_like
from paddleshim._core.mode import in_torch_autocast, mode, outside_torch_autocast
from paddleshim._core.place import GPU
from paddleshim._core.quick_calls import entry_point
from paddleshim._core.tensor import Tensor, TensorBase, describe, wrap

Function = Callable[..., Any]

#: Every kernel, by the name of Paddle's operator.
KERNELS: dict[str, Kernel] = {}
#: The PIR and legacy names of the operators that a kernel computes. The records fill it in.
OPERATOR_NAMES: defaultdict[str, set[str]] = defaultdict(set)


class Parameter(NamedTuple):
    name: str
    kind: Kind
    optional: bool

    def read(self, argument: Any) -> Any:
        """What the kernel gets: numbers, where an attribute was given as torch tensors."""
        reader = arguments.READERS.get(self.kind)
        return reader(argument) if reader else argument


@dataclass(eq=False)
class Kernel:
    """An operator: a function of torch tensors, and what the modes need to know about it.

    It never returns one of its operands itself, and changes none but those in `writes`.
    """

    name: str
    function: Function
    signature: inspect.Signature
    #: The first two operands are cast to their common dtype.
    promote: bool = False
    #: A quicker function with the same results, for two operands that are tensors of one dtype.
    on_tensors: Function | None = None
    #: In that promotion, a 0-D float does not yield to the width of the other operand.
    widens: bool = False
    #: In Paddle 2 a NumPy array of floats is promoted too, and not cast to the tensor's dtype.
    widens_arrays: bool = False
    #: Each element of a result follows from the broadcast operands' elements at its place alone.
    elementwise: bool = False
    #: The shape rule, where running on `meta` tensors would be wrong or slow. It takes the
    #: kernel's arguments, with a `Spec` for each tensor and None for each number that is not known
    #: until the program runs, and returns a `Spec` for each result.
    infer: Function | None = None
    #: It takes an empty batch: the first size of its first operand only passes to its results.
    batched: bool = False
    #: It only moves elements about, so the known elements of a shape tensor stay known.
    moves: bool = False
    #: The parameters whose tensors it overwrites, through `.data`: optimiser state, statistics.
    writes: tuple[str, ...] = ()
    #: The parameters whose tensors are read on the host. A run keeps such state there.
    on_host: tuple[str, ...] = ()
    #: It must run even if no result is needed.
    effect: bool = False
    #: The compiler cannot trace it, so compiled code calls it as it is. It has no gradient.
    opaque: bool = False
    #: Its result shares the memory of its first operand.
    view: bool = False
    #: Its gradient is the same at every point. `moves` implies that.
    linear: bool = False
    #: It reads only the shape of its operand.
    measures: bool = False
    #: It has no gradient, and a program may not ask for one through it.
    forward_only: bool = False
    #: It passes on the gradients of integer tensors. `elementwise` and `moves` imply that.
    integer_gradient: bool = False
    #: Its dtype in mixed precision: half if "white", and float32 at level O1 if "black", at every
    #: level if "always_black", and whatever the user lists if "float32". A "reduction" is several
    #: operators in Paddle, the last of them a mean, so it is listed wherever `mean` is.
    #: With "listed", its operands are left as they are unless the user lists it.
    amp: Literal["white", "black", "always_black", "float32", "reduction", "listed"] | None = None
    #: `torch.autocast` leaves its operators alone, so a call need not look. `moves` implies that.
    uncast: bool = False
    #: How many of its first tensor parameters mixed precision may cast, if not all.
    amp_casts: int | None = None
    #: The dtypes that Paddle refuses in static mode. Each group includes those before it.
    refuses: Literal["bool", "bytes", "integers"] | None = None
    #: The rule in `distributed/auto_parallel` by which it runs on shards. Without one, an
    #: elementwise kernel runs on any shards and another on whole operands.
    shards: str = ""
    #: How LoD passes. With "rows", each result that has as many rows as the first operand takes
    #: that one's; a function of the arguments may name another. Otherwise results have "none", or
    #: the kernel sets it "itself", or it even "makes" sequences where the operands have none.
    lod: Literal["rows", "none", "itself", "makes"] | Function = "rows"
    #: The gradient that it gives an operand has that operand's LoD, as most of Paddle's do.
    lod_gradient: bool = True
    #: Its name among Paddle's primitive operators, if it is one.
    primitive: str = ""
    #: The operators that Paddle runs in its place, by their PIR names, where no record says so.
    stands_for: str = ""

    def __post_init__(self) -> None:
        self.parameters = [_parameter(p) for p in self.signature.parameters.values()]

    def names(self) -> set[str]:
        """Every name by which a user's list of operators may mean this kernel."""
        own = [self.name, *self.stands_for.split(), *(["mean"] if self.amp == "reduction" else [])]
        return set(own).union(*(OPERATOR_NAMES.get(name, ()) for name in own))

    def dispatch(self, values: Sequence[Any]) -> Any:
        """Check, promote and autocast the arguments, then run or record."""
        if in_torch_autocast():
            with outside_torch_autocast():
                return self.dispatch(values)
        if self.promote:
            values = promotion.arrays_follow(self.name, values, self.widens_arrays)
        values = [self._normalise(p, v) for p, v in zip(self.parameters, values, strict=True)]
        if self.promote and isinstance(values[0], TensorBase) and isinstance(values[1], TensorBase):
            values[:2] = self._promote(*values[:2])
        if mode.autocast is not None:
            values = mode.autocast(self, values)
        if mode.recorder is not None:
            return mode.recorder.record(self, values)
        unwrapped = [self._unwrap(p, v) for p, v in zip(self.parameters, values, strict=True)]
        function = self.function if mode.sharded is None else mode.sharded(self, values)
        try:
            raw = arguments.map_tree(arguments.laid_out, function(*unwrapped), torch.Tensor)
            results = arguments.wrap_tree(raw)
        except Exception as error:
            return self.recover(error, values)
        if values and type(values[0]) is reversed_views.ReversedView:
            results = reversed_views.follow(values[0], results)
        if integer_gradients.in_use:
            integer_gradients.follow(self, values, results)
        for result in arguments.leaves(results, Tensor) if mode.retain_grads else ():
            result.retain_grads()
        if mode.observer is not None:
            mode.observer(self, values, results)
        return results

    def recover(self, error: Exception, values: Sequence[Any]) -> Any:
        """Raise a call's error, unless it only mixed the CPU with a GPU, as Paddle allows."""
        devices = {tensor._t.device for tensor in arguments.leaves(values, Tensor)}
        gpus = [device for device in devices if device.type == GPU]
        if len(gpus) == 1 and len(devices) > 1 and not self.writes:
            return self.dispatch(
                arguments.map_tree(lambda x: wrap(x._t.to(gpus[0])), values, Tensor)
            )
        raise self.explain(error, values) from None

    def explain(self, error: Exception, values: Sequence[Any]) -> Exception:
        """The exception to show for a failed call with these arguments."""
        shown = [describe(tensor) for tensor in arguments.leaves(values, TensorBase)]
        shown = shown if len(shown) <= 6 else [*shown[:6], "..."]
        return errors.translate(error, f"{self.name}({', '.join(shown)})")

    def _normalise(self, parameter: Parameter, value: Any) -> Any:
        normalise = arguments.NORMALISERS.get(parameter.kind)
        if normalise is None or (value is None and parameter.optional):
            return value
        try:
            return normalise(value)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{self.name}(): argument {parameter.name!r}: {error}") from None

    def _promote(self, x: TensorBase, y: TensorBase) -> list[TensorBase]:
        if x._spec.dtype is y._spec.dtype:
            return [x, y]
        dtype = promotion.promoted(self.name, x._spec, y._spec, self.widens)
        return [t if t._spec.dtype is dtype else cast(t, dtype) for t in (x, y)]

    def _unwrap(self, parameter: Parameter, value: Any) -> Any:
        if parameter.kind is Kind.PLAIN:
            return value
        for tensor in arguments.leaves(value, TensorBase):
            if not isinstance(tensor, Tensor):
                raise TypeError(
                    f"{self.name}(): {tensor.name} is a static Variable, but eager mode is on; "
                    "call paddle.enable_static() first"
                )
        return parameter.read(arguments.unwrap_tree(value))


def _parameter(parameter: inspect.Parameter) -> Parameter:
    if parameter.kind is not parameter.POSITIONAL_OR_KEYWORD:
        raise TypeError(f"a kernel takes plain parameters only, not {parameter}")
    annotation = str(parameter.annotation)
    base = annotation.removesuffix(" | None")
    kind = _KINDS.get(base, Kind.PLAIN)
    if kind is Kind.PLAIN and "Tensor" in annotation:
        raise TypeError(f"{parameter}: see paddleshim._core.arguments for the tensor annotations")
    return Parameter(parameter.name, kind, base != annotation or kind not in _REQUIRED)


_KINDS = {kind.value: kind for kind in Kind}
_REQUIRED = (Kind.TENSOR, Kind.TENSORS, Kind.OPERAND)


def define(
    name: str, function: Function, like: Function, doc: str | None, **traits: Any
) -> Function:
    """Make a kernel of a function, such as one of torch's, that has the signature of `like`."""
    if name in KERNELS:
        raise ValueError(f"there is a kernel named {name!r} already")
    KERNELS[name] = Kernel(name, function, inspect.signature(like), **traits)
    entry = entry_point(KERNELS[name])
    entry.__doc__, entry.__module__ = doc, like.__module__
    return entry


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, name: str | None = None, **traits: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, *, name: str | None = None, **traits: Any) -> Any:
    """Make a function of torch tensors callable on Tensors and Variables.

    Annotations select how arguments are converted (see `arguments`); `traits` are the fields of
    `Kernel`. The result also takes Paddle's trailing `name`, and has the record as `.kernel`.
    """

    def decorate(function: Function) -> Function:
        return define(name or function.__name__, function, function, function.__doc__, **traits)

    return decorate if function is None else decorate(function)


@kernel(elementwise=True, moves=True, amp_casts=0, primitive="cast_p")
def cast(x: torch.Tensor, dtype: DType) -> torch.Tensor:
    """A copy of `x` in another dtype."""
    if x.is_complex() and not dtype.is_complex and dtype is not torch.bool:
        x = x.real
    return x.to(dtype, copy=True)


@kernel(elementwise=True, moves=True, amp_casts=0)
def assign(x: torch.Tensor) -> torch.Tensor:
    """A copy of `x`."""
    return x.clone(memory_format=torch.contiguous_format)


@kernel(infer=lambda x: x, linear=True, amp_casts=0, shards="elementwise", lod="itself")
def share_data(x: Tree) -> Any:
    """A second name for the memory of a tensor, or of each tensor in an array."""
    return arguments.map_tree(lambda item: grouped_like(item.view_as(item), item), x, torch.Tensor)
