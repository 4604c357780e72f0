"""The eager Tensor, and the base class that it shares with the static Variable."""

from __future__ import annotations

import copy
import math
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import torch
from torch.autograd.forward_ad import unpack_dual

from paddleshim._core import convert, errors, printing, table_rows, unique_name, versions
from paddleshim._core.dtype import (
    DataType,
    VarType,
    as_paddle,
    as_torch,
    default_dtype,
    differentiable,
    dtype_name,
)
from paddleshim._core.mode import outside_torch_autocast
from paddleshim._core.place import Place, as_device, as_place
from paddleshim._core.spec import Spec

NO_GRAPH_DUMP = "the backward graph cannot be dumped; walk Tensor.grad_fn instead"


class Size(list[int]):
    """A tensor's shape: a list of sizes."""

    __slots__ = ()

    def numel(self) -> int:
        return math.prod(self)

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return Size(item) if type(index) is slice else item

    def __add__(self, other: Any) -> Any:
        return Size([*self, *other]) if isinstance(other, (list, tuple)) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        return Size([*other, *self]) if isinstance(other, (list, tuple)) else NotImplemented

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (list, tuple)) and list(self) == list(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return f"paddle.Size({list(self)})" if versions.release.pir else repr(list(self))


class ElementCount(int):
    """`Tensor.size`: the number of elements. Called, it gives the shape, or one size."""

    shape: Any

    def __call__(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


class TensorBase:
    """Whatever a kernel takes as a tensor. `paddleshim.tensor` attaches methods and operators."""

    __slots__ = ()
    __array_priority__ = 1000  # `array + tensor` comes to our reflected operator

    if TYPE_CHECKING:
        shape: Any
        ndim: Any
        name: Any
        stop_gradient: Any

        def __getattr__(self, name: str) -> Any: ...
        def __getitem__(self, index: Any) -> Any: ...
        def __setitem__(self, index: Any, value: Any) -> None: ...
        def __neg__(self) -> Any: ...
        def __add__(self, other: Any) -> Any: ...

        __invert__ = __abs__ = __neg__
        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__
        __floordiv__ = __mod__ = __pow__ = __rpow__ = __matmul__ = __and__ = __or__ = __add__
        __xor__ = __lt__ = __le__ = __gt__ = __ge__ = __add__

    __hash__ = object.__hash__

    @property
    def _spec(self) -> Spec:
        """The shape, and the dtype as torch spells it."""
        raise NotImplementedError

    @property
    def _torch_dtype(self) -> torch.dtype:
        """`_spec.dtype`, which an eager tensor gives more quickly."""
        return self._spec.dtype

    @property
    def dtype(self) -> DataType:
        return as_paddle(self._spec.dtype)

    def _update(self, compute: Callable[[Any], TensorBase], rebind: bool = False) -> None:
        """Become `compute(self)`, as an in-place operator does: gradients flow through.

        With `rebind` the result may have any shape, and replaces the tensor's view of memory
        instead of being copied into it.
        """
        raise NotImplementedError

    def _receive(self, result: TensorBase) -> None:
        """Take a result that nothing else refers to, of any shape and dtype, as `out=` does."""
        raise NotImplementedError

    def _overwrite(self, result: TensorBase) -> None:
        """Take the elements of a result that nothing else refers to, unseen by gradients."""
        raise NotImplementedError


if TYPE_CHECKING:  # a generated stub shows editors the methods that `paddleshim.tensor` attaches
    from paddleshim._core.attached_methods import AttachedMethods
else:
    AttachedMethods = TensorBase


class Tensor(AttachedMethods):
    """A tensor in eager mode. It wraps one `torch.Tensor`."""

    __slots__ = ("__dict__", "__weakref__", "_t")

    _t: torch.Tensor
    #: The same slot, as the common eager call reads it. A subclass may hide it.
    _quick: torch.Tensor
    #: While `stop_gradient` is set: the tensor that is still in the graph, on the same memory.
    _attached: torch.Tensor | None = None
    #: `stop_gradient` shows as cleared, though torch tracks nothing: on integers, and on gradients.
    _wants_gradient = False
    #: The gradient of an intermediate result, from the latest pass. See `retain_grads`.
    _retained: torch.Tensor | None = None
    #: The gradient is zeros until torch has one. `_zero_gradient` leaves them unwritten.
    _zeroed = False
    #: The rows that a sparse gradient had when it was made dense, for someone to read.
    _gradient_rows: torch.Tensor | None = None
    #: Another tensor may share the gradient's memory.
    _gradient_shared = False
    #: What `inplace_version` adds to torch's count, which misses the writes that rebind `_t`.
    _rebindings = 0
    #: Its memory was given back, as opposed to its having no elements.
    _freed = False
    _name: str | None = None
    persistable = False
    type = VarType.DENSE_TENSOR

    def __init__(
        self,
        *data: Any,
        value: Any = None,
        place: Any = None,
        device: Any = None,
        name: str | None = None,
        persistable: bool = False,
        zero_copy: bool = False,
        stop_gradient: bool = True,
        dtype: Any = None,
        dims: Sequence[int] | None = None,
        type: VarType = VarType.DENSE_TENSOR,
    ) -> None:
        """Copy an array, share a tensor, make floats from a list, or allocate the given sizes.

        With `zero_copy`, a tensor on the CPU shares the array's memory. Options may be given by
        position too, in these three forms:

            Tensor(array, place, persistable, zero_copy, name, stop_gradient)
            Tensor(tensor, place, name)
            Tensor(dtype, dims, name, type, persistable)
        """
        options = {"place": place, "name": name, "persistable": persistable, "zero_copy": zero_copy}
        options |= {"stop_gradient": stop_gradient, "dtype": dtype, "dims": dims, "type": type}
        if order := _positional_options(data):
            options.update(zip(order, data, strict=False))
            data, value = (), options.pop("value", value)
        if options["type"] != VarType.DENSE_TENSOR:
            raise NotImplementedError(f"Tensor() makes dense tensors, not {options['type']}")
        target = as_device(options["place"] or device)
        data = data if value is None else (value, *data)
        if all(isinstance(size, int) for size in data):
            sizes = (data or (0,)) if options["dims"] is None else (*data, *options["dims"])
            kind = default_dtype() if options["dtype"] is None else as_torch(options["dtype"])
            self._t = torch.zeros(sizes, dtype=kind, device=target)
        elif len(data) > 1 or options["dtype"] is not None or options["dims"] is not None:
            raise TypeError("Tensor() takes sizes or one value; to convert one, use to_tensor()")
        elif isinstance(data[0], Tensor):
            self._t = data[0]._t.detach().to(target)
            options["persistable"] = options["persistable"] or data[0].persistable
        elif options["zero_copy"] and isinstance(data[0], np.ndarray):
            self._t = convert.view_numpy(data[0]).to(target)
        else:
            is_array = hasattr(data[0], "__array__")
            source = np.asarray(data[0]) if is_array else data[0]
            self._t = convert.from_data(source, None if is_array else default_dtype(), target)
        self._name, self.persistable = options["name"], options["persistable"]
        self.stop_gradient = options["stop_gradient"]

    # Description

    @property
    def _spec(self) -> Spec:
        return Spec(tuple(self._t.shape), self._t.dtype)

    @property
    def _torch_dtype(self) -> torch.dtype:
        return self._t.dtype

    @property
    def shape(self) -> Size:
        return Size(self._t.shape)

    @property
    def ndim(self) -> int:
        return self._t.ndim

    @property
    def dtype(self) -> DataType:
        return as_paddle(self._t.dtype)

    @property
    def size(self) -> ElementCount:
        count = ElementCount(self._t.numel())
        count.shape = self.shape
        return count

    @property
    def place(self) -> Place:
        return as_place(self._t.device)

    @property
    def name(self) -> str:
        if self._name is None:
            self._name = unique_name.temporary(versions.release.tensor_name)
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        if self._freed and not self._t.numel():
            return "Tensor(Not initialized)"
        return (
            f"Tensor(shape={list(self._t.shape)}, dtype={dtype_name(self._t.dtype)}, "
            f"place={self.place}, stop_gradient={self.stop_gradient},\n"
            f"       {printing.format_elements(self._t.detach(), indent=7)})"
        )

    def __format__(self, spec: str) -> str:
        return format(self._t.item(), spec) if self._t.ndim == 0 else object.__format__(self, spec)

    # Gradients

    @property
    def stop_gradient(self) -> bool:
        return not (self._t.requires_grad or self._wants_gradient)

    @stop_gradient.setter
    def stop_gradient(self, stop: bool) -> None:
        self._wants_gradient = not stop and not differentiable(self._t.dtype)
        if self._wants_gradient:
            from paddleshim._core.integer_gradients import track

            track(self)
        if self._wants_gradient or self._t.requires_grad != bool(stop):
            return
        if stop:  # what was computed from it so far keeps its gradient, as in Paddle
            self._attached, self._t = self._t, self._t.detach()
        elif self._attached is not None:
            self._t, self._attached = self._attached, None
        else:
            self._t.requires_grad_()

    @property
    def _in_graph(self) -> torch.Tensor:
        """The torch tensor that gradients arrive at."""
        return self._t if self._attached is None or self._t.requires_grad else self._attached

    @property
    def is_leaf(self) -> bool:
        return self._t.is_leaf

    @property
    def grad(self) -> Tensor | None:
        held = self._leaf_gradient() if self._in_graph.is_leaf else None
        held = self._retained if held is None else held
        if held is None:
            return None
        self._gradient_shared = True
        return flagged(held)

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        if grad is not None and grad._spec != self._spec:
            raise ValueError(f"the gradient of {describe(self)} cannot be {describe(grad)}")
        held = None if grad is None else grad._t.detach()
        self._zeroed, self._gradient_shared = False, grad is not None
        if grad is None:
            self._gradient_rows = None
        if self._in_graph.is_leaf:
            self._in_graph.grad, self._retained = held, None
        else:
            self._retained = held

    def _leaf_gradient(self, keep_sparse: bool = False) -> torch.Tensor | None:
        leaf = self._in_graph
        grad = leaf.grad
        if grad is not None and grad.is_sparse:
            grad = leaf.grad = table_rows.merged(grad)
            if not keep_sparse:
                self._gradient_rows, grad = grad.indices()[0], grad.to_dense()
                leaf.grad = grad
        if grad is None and self._zeroed and leaf.requires_grad:
            grad = leaf.grad = torch.zeros_like(leaf, dtype=leaf.grad_dtype)
        return grad

    def _zero_gradient(self) -> None:
        """Zero a leaf's gradient, if it has one.

        Where nothing could tell, it is dropped instead, which saves the next pass an addition.
        """
        leaf = self._in_graph
        if leaf.grad is None:
            return
        if leaf.grad.is_sparse or self._gradient_rows is not None:  # it is left with no rows
            self.grad = None
        elif self._gradient_shared:
            leaf.grad.detach().zero_()
        else:
            leaf.grad, self._zeroed = None, True

    def backward(
        self,
        grad_tensor: Tensor | None = None,
        retain_graph: bool = False,
        *,
        dump_backward_graph_path: str | None = None,
    ) -> None:
        """Add this tensor's gradient to `grad` of every leaf. `grad_tensor` defaults to ones."""
        if dump_backward_graph_path is not None:
            raise NotImplementedError(NO_GRAPH_DUMP)
        root, seed = gradient_start(self, grad_tensor)
        if root.requires_grad:
            if not versions.release.adds_gradients:
                _forget_gradients(root)
            with errors.reverse_pass, outside_torch_autocast():
                # Given a seed, torch first imports its symbolic shapes, which takes half a second.
                implied = grad_tensor is None and root.numel() == 1 and not root.is_complex()
                torch.autograd.backward(root, None if implied else seed, retain_graph)

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        """`repr`. The arguments are hints."""
        return repr(self)

    def gradient(self) -> np.ndarray | None:
        """The gradient as an array."""
        grad = self.grad
        return None if grad is None else grad.numpy()

    def clear_gradient(self, set_to_zero: bool = True) -> None:
        """Zero the gradient, or free it."""
        if not set_to_zero:
            self.grad = None
        elif self._retained is not None:
            self.grad = wrap(self._retained.detach().zero_())
        elif self._in_graph.is_leaf:
            self._zero_gradient()

    clear_grad = clear_gradient

    def retain_grads(self) -> None:
        """Keep `grad` for this intermediate result too.

        Unlike torch's, it is that of the latest pass alone, and of the tensor as it is now: before
        any later in-place write, and before the hooks that are registered later. After a pass that
        creates a graph, what that pass computed can be differentiated with respect to it.
        """
        if self._t.is_leaf:
            return
        owner, spec, device = weakref.ref(self), self._spec, self._t.device

        def keep(grad: torch.Tensor | None) -> torch.Tensor | None:
            if (tensor := owner()) is None:
                return None
            if grad is None:  # another result of the same operator has one
                tensor._retained = torch.zeros(spec.shape, dtype=spec.dtype, device=device)
                return None
            tensor._retained = grad.clone(memory_format=torch.contiguous_format)
            return tensor._retained.requires_grad_() if torch.is_grad_enabled() else None

        self._t.register_hook(keep)
        # A part of `split` is a copy of torch's view, and no pass reaches a copy that is not used.
        node: Any = self._t.grad_fn
        if node.name().startswith("CloneBackward"):
            source, part = node.next_functions[0]
            if source.name().startswith("SplitWithSizes"):
                source.register_prehook(lambda grads: keep(None) if grads[part] is None else None)

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> HookHandle:
        """Call `hook` with this tensor's gradient. A tensor that it returns takes its place."""
        if not self._t.requires_grad:
            raise RuntimeError("cannot register a hook on a tensor whose stop_gradient is True")

        def call(grad: torch.Tensor | None) -> torch.Tensor | None:
            if grad is not None and grad.is_sparse:
                dense = flagged(grad.to_dense())
                result = hook(dense)
                return (dense if result is None else result)._t.sparse_mask(grad.coalesce())
            result = None if grad is None else hook(flagged(grad))
            return None if result is None else result._t

        return HookHandle(self._t.register_hook(call))

    def detach(self) -> Tensor:
        """The same memory, outside the graph."""
        return wrap(self._t.detach())

    def detach_(self) -> Tensor:
        """Leave the graph."""
        self._rebind(self._t.detach())
        return self

    # Writing

    def _rebind(self, tensor: torch.Tensor) -> None:
        self._t, self._attached, self._wants_gradient, self._zeroed = tensor, None, False, False

    def _swap_memory(self, tensor: torch.Tensor) -> None:
        """Hold other memory, of any shape, dtype and device, and stay the same in the graph."""
        self._t.data = tensor
        if self._attached is not None and differentiable(tensor.dtype):
            self._attached.data = tensor
        else:
            self._attached = None

    def _refuse_write(self) -> NoReturn:
        raise ValueError(
            f"(InvalidArgument) the leaf tensor {self.name} cannot be changed in place while "
            "its stop_gradient is False; use paddle.no_grad() or set_value()"
        )

    def _check_writable(self) -> None:
        if torch.is_grad_enabled() and self._t.requires_grad and self._t.is_leaf:
            self._refuse_write()

    def _update(self, compute: Callable[[Any], Any], rebind: bool = False) -> None:
        self._check_writable()
        tracked = torch.is_grad_enabled()
        computed = compute(self)
        result = _elements(computed)
        if not rebind and result.shape != self._t.shape:
            raise ValueError(
                f"(InvalidArgument) an in-place result of shape {list(result.shape)} "
                f"does not fit a tensor of shape {list(self._t.shape)}"
            )
        if rebind or result.dtype is not self._t.dtype:
            self._rebindings += self._t._version + 1 - result._version
            if not tracked and self._t.is_leaf and differentiable(result.dtype):
                self._swap_memory(result)  # a parameter stays the leaf that it was
            else:
                self._rebind(result)
        elif tracked and result.requires_grad:
            self._join_graph()
            # The gradient may need the elements that are about to be overwritten.
            self._copy_in(compute(wrap(self._t.clone()))._t)
        else:
            self._copy_in(result)
        computed._bequeath(self)

    def _join_graph(self) -> None:
        """Prepare for an in-place write of something that takes gradients.

        Paddle clears `stop_gradient` before such a write. So the gradient of the old elements goes
        on to whatever computed them, or else shows as `grad`, although this is no longer a leaf.
        """
        if self._t.requires_grad or (old := _tracked_alias(self._in_graph)) is None:
            return
        owner = weakref.ref(self)

        def collect(leaf: torch.Tensor) -> None:
            grad, leaf.grad = leaf.grad, None
            if grad is not None and (tensor := owner()) is not None:
                tensor._retained = grad if tensor._retained is None else tensor._retained + grad

        if old.is_leaf:
            collect(old)
            old.register_post_accumulate_grad_hook(collect)
        self._copy_in(old)  # both are on the same memory, so this only links them

    def _copy_in(self, result: torch.Tensor) -> None:
        try:
            self._t.copy_(result)
        except RuntimeError as error:
            if "view" not in str(error):
                raise
            # Torch protects views of parameters. Paddle writes, and gives the view its own graph.
            self._rebind(self._t.detach().copy_(result))

    def _bequeath(self, heir: Tensor) -> None:
        """`heir` has become this result: a subclass passes on what `_t` does not hold."""

    def _receive(self, result: TensorBase) -> None:
        source = _elements(result)
        fits = result._spec == self._spec and source.device == self._t.device
        self._rebindings += 0 if fits else self._t._version + 1 - source._version
        self._rebind(self._t.detach().copy_(source) if fits else source)

    def _overwrite(self, result: TensorBase) -> None:
        self._t.data.copy_(_elements(result).detach())

    def set_value(self, value: Any) -> None:
        """Copy in an array or tensor of the same shape and dtype, unseen by gradients."""
        if not isinstance(value, (Tensor, np.ndarray)):
            raise AssertionError(f"set_value takes a Tensor or array, not {type(value).__name__}")
        source = value if isinstance(value, Tensor) else wrap(convert.view_numpy(value))
        if source._spec != self._spec:
            raise AssertionError(f"{self.name} is {describe(self)}; cannot set {describe(source)}")
        self._overwrite(source)

    @property
    def data(self) -> Tensor:
        return wrap(self._t.data)

    @data.setter
    def data(self, value: Tensor) -> None:
        self._replace_data(value._t.detach())

    # Reading

    def numpy(self, force: bool = False, /) -> np.ndarray:
        """A copy as an array, whatever `force` says. bfloat16 gives its bits as uint16."""
        return convert.to_numpy(self._t)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("a Tensor cannot become an array without a copy")
        array = convert.to_numpy(self._t)
        return array if dtype is None else array.astype(dtype, copy=False)

    def tolist(self) -> Any:
        """The elements as nested lists."""
        return self._t.tolist()

    def item(self, *args: int) -> Any:
        """The only element, or the one at a flat offset or at coordinates, as a Python number."""
        if not args:
            self._check_one_element()
            return self._t.item()
        if len(args) not in (1, self._t.ndim):
            raise ValueError(f"item() takes 1 or {self._t.ndim} indices, not {len(args)}")
        try:
            return (self._t.flatten()[args[0]] if len(args) == 1 else self._t[args]).item()
        except IndexError as error:
            raise errors.translate(error, f"item({describe(self)})") from None

    def _check_one_element(self) -> None:
        if self._t.numel() != 1:
            raise ValueError(f"item() needs one element, but this is {describe(self)}")

    def _scalar(self, kind: str) -> Any:
        if self._t.numel() != 1:
            raise AssertionError(f"only one element converts to {kind}; this is {describe(self)}")
        return self._t.item()

    def __bool__(self) -> bool:
        return bool(self._scalar("bool"))

    def __int__(self) -> int:
        return int(self._scalar("int"))

    def __float__(self) -> float:
        return float(self._scalar("float"))

    def __complex__(self) -> complex:
        return complex(self._scalar("complex"))

    def __index__(self) -> int:
        if self._t.numel() != 1 or differentiable(self._t.dtype):
            raise TypeError(f"an index must be one integer, but this is {describe(self)}")
        return int(self._t.item())

    def __len__(self) -> int:
        if self._t.ndim == 0:
            raise ZeroDimError(f"a 0-D tensor has no len(). {versions.ZERO_DIM_HINT}")
        return self._t.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[index] for index in range(len(self)))

    # Copying

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        twin = memo[id(self)] = object.__new__(type(self))
        twin._t = self._t.detach().clone().requires_grad_(self._t.requires_grad)
        vars(twin).update(copy.deepcopy(self._attributes(), memo))
        twin._name = unique_name.temporary(f"{self.name}_deepcopy")
        return twin

    def __getstate__(self) -> tuple[Any, ...]:
        elements = convert.to_numpy(self._t)
        return elements, dtype_name(self._t.dtype), self._t.requires_grad, self._attributes()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        elements, dtype, requires_grad, attributes = state
        tensor = convert.view_numpy(elements).view(as_torch(dtype)).to(as_device(None))
        self._t = tensor.detach().requires_grad_(requires_grad)
        vars(self).update(attributes)

    def _attributes(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in _GRAPH_ATTRIBUTES}


_GRAPH_ATTRIBUTES = (
    "_attached",
    "_retained",
    "_zeroed",
    "_gradient_shared",
    "_gradient_rows",
    "_rebindings",
)


Tensor._quick = vars(Tensor)["_t"]


def _positional_options(data: tuple[Any, ...]) -> tuple[str, ...]:
    """The names of these arguments of `Tensor()`, unless they are sizes or a lone value."""
    order: tuple[str, ...]
    if data and isinstance(data[0], (VarType, DataType)):
        order = ("dtype", "dims", "name", "type", "persistable")
    elif len(data) < 2 or not isinstance(data[1], Place):
        return ()
    elif isinstance(data[0], np.ndarray):
        order = ("value", "place", "persistable", "zero_copy", "name", "stop_gradient")
    else:
        order = ("value", "place", "name")
    if len(data) > len(order):
        raise TypeError(f"this form of Tensor() takes only {', '.join(order)}")
    return order


class ZeroDimError(AssertionError, TypeError):
    """A 0-D tensor was used as a sequence. Paddle asserts; Python's protocols expect TypeError."""


class HookHandle:
    """What `Tensor.register_hook` returns."""

    def __init__(self, handle: Any) -> None:
        self._handle = handle

    def remove(self) -> bool:
        """Remove the hook, and say whether it was still there."""
        handle, self._handle = self._handle, None
        if handle is not None:
            handle.remove()
        return handle is not None


def wrap(tensor: torch.Tensor) -> Tensor:
    """A Tensor around a torch tensor, with no copy."""
    result = object.__new__(Tensor)
    result._t = tensor
    return result


def flagged(tensor: torch.Tensor) -> Tensor:
    """`wrap`, showing `stop_gradient` as cleared, as Paddle shows gradients."""
    result = wrap(tensor)
    result._wants_gradient = True
    return result


def _elements(result: TensorBase) -> torch.Tensor:
    if not isinstance(result, Tensor):
        raise NotImplementedError("an eager tensor cannot be changed while a program is recorded")
    return result._t


def _tracked_alias(tensor: torch.Tensor) -> torch.Tensor | None:
    """The same memory, in autograd's graph. None where more than plain autograd is at work."""
    if torch.compiler.is_compiling() or unpack_dual(tensor).tangent is not None:
        return None
    try:
        return tensor if tensor.requires_grad else tensor.detach().requires_grad_()
    except RuntimeError:  # integers, or a `torch.func` transform
        return None


def _forget_gradients(root: torch.Tensor) -> None:
    """Drop the gradient of every leaf that a reverse pass from `root` arrives at."""
    pending: list[Any] = [torch.autograd.graph.get_gradient_edge(root).node]
    seen = set()
    while pending:
        node = pending.pop()
        if node is not None and node not in seen:
            seen.add(node)
            pending += [following for following, _ in node.next_functions]
            if hasattr(node, "variable"):
                node.variable.grad = None


def gradient_start(output: Tensor, seed: Tensor | None) -> tuple[torch.Tensor, torch.Tensor]:
    """Where a reverse pass from `output` starts, and with what gradient, by default ones."""
    root = output._t
    if seed is None:
        return root, torch.ones_like(root)
    if seed._t.shape != root.shape and not seed._t.numel() == root.numel() == 1:
        raise ValueError(f"an output is {describe(output)}, but its gradient is {describe(seed)}")
    return root, seed._t.to(root.dtype).reshape(root.shape)


def describe(tensor: TensorBase | torch.Tensor | Spec) -> str:
    """A tensor's type for messages, such as `float32[2, 3]`."""
    spec = tensor._spec if isinstance(tensor, TensorBase) else tensor
    return f"{dtype_name(spec.dtype)}{list(spec.shape)}"
