"""Variables: the handles that static mode gives users in place of tensors."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from paddleshim._core import convert, errors
from paddleshim._core.dtype import VarType, dtype_name
from paddleshim._core.kernel import assign, share_data
from paddleshim._core.mode import mode
from paddleshim._core.parameter import ParameterBase
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._core.tensor import Size, Tensor, TensorBase, describe
from paddleshim._ir import ufuncs
from paddleshim._ir.node import Value
from paddleshim._ir.rates import Rate
from paddleshim._ir.scope import DenseTensor, Scope, global_scope
from paddleshim._kernels.creation import full

if TYPE_CHECKING:
    from paddleshim._ir.block import Block

_NUMPY_LIKE = (np.ones_like, np.zeros_like, np.full_like, np.empty_like)


class NoValueError(TypeError, AssertionError):
    """A variable was asked for its elements. Paddle raises TypeError, or for a method asserts."""


class _ListShape(Size):
    """A variable's shape under PIR. Like the next, it equals and adds to lists and tuples alike."""

    __slots__ = ()

    def __repr__(self) -> str:
        return repr(list(self))


class _TupleShape(tuple[int, ...]):
    """A variable's shape before PIR."""

    __slots__ = ()
    __hash__ = tuple.__hash__
    __eq__ = Size.__eq__
    __ne__ = Size.__ne__

    def __getitem__(self, index: Any) -> Any:
        item = tuple.__getitem__(self, index)
        return _TupleShape(item) if type(index) is slice else item

    def __add__(self, other: Any) -> Any:
        return _TupleShape((*self, *other))

    def __radd__(self, other: Any) -> Any:
        return _TupleShape((*other, *self))


class Variable(TensorBase):
    """A tensor of a recorded program. Writing to it rebinds it to a new `Value`."""

    #: The eager tensor that this stands for, if a program made use of one.
    captured: Tensor | None = None
    #: For a learning rate: what keeps the scope in step with its optimiser.
    rate: Rate | None = None
    is_data = False
    #: A feed that a model's file marks persistable, so that the file of parameters holds it too.
    is_stored_feed = False
    #: Whether a feed must have the declared shape.
    need_check_feed = True
    #: The number of LoD levels, where it was declared or does not follow from the operands.
    _lod_level: int | None = None
    #: What limits the gradient that flows back through it. `nn.clip` applies it.
    error_clip: Any = None
    #: It is on no device until its program runs.
    place = device = None
    # `_ops.methods` attaches `op` and the other methods that speak of Paddle's operators.

    def __init__(self, value: Value, name: str, persistable: bool = False) -> None:
        self.block: Block = value.block
        #: Every value that it has named, oldest first.
        self.versions = [value]
        self.value = value
        self._name = name
        self._persistable = persistable
        value.variable = self
        self.block.declare(self)

    @property
    def _spec(self) -> Spec:
        return self.value.spec

    @property
    def shape(self) -> Any:
        if (read := self.block.program.shape_reader) and (sizes := read(self)) is not None:
            return sizes
        return (_TupleShape if self.block.program.legacy else _ListShape)(self._spec.shape)

    @property
    def ndim(self) -> int:
        return self._spec.ndim

    @property
    def type(self) -> VarType:
        return VarType.DENSE_TENSOR_ARRAY if self._spec.array else VarType.DENSE_TENSOR

    @property
    def lod_level(self) -> int:
        """How many levels of LoD it is expected to have. A run passes on whatever it is fed."""
        value = self.value
        while (level := value.variable._lod_level) is None:
            node = value.node
            if node is None or node.blocks or node.kernel.lod in ("none", "makes"):
                return int(node is not None and node.kernel.lod == "makes")
            x = node["x"] if "x" in node.kernel.signature.parameters else None
            source = x if isinstance(x, Value) else next(iter(node.operands), None)
            if source is None or node.kernel.measures:
                return 0
            if node.kernel.lod != "itself" and source.spec.shape[:1] != value.spec.shape[:1]:
                return 0
            value = source
        return level

    @lod_level.setter
    def lod_level(self, level: int) -> None:
        if not isinstance(level, (int, np.integer)) or level < 0:
            raise ValueError(f"lod_level must be an int of at least 0, but received {level!r}")
        self._lod_level = int(level)

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self.block.forget(self)
        self._name = name
        self.block.declare(self)

    @property
    def grad_name(self) -> str:
        return f"{self.name}@GRAD"

    @property
    def persistable(self) -> bool:
        return self._persistable

    @persistable.setter
    def persistable(self, persistable: bool) -> None:
        self._persistable = persistable
        self.block.program.touch()

    @property
    def is_state(self) -> bool:
        """Whether its value outlives a run. A tensor array is built anew by each."""
        return (self._persistable and not self._spec.array) or self.captured is not None

    @property
    def stop_gradient(self) -> bool:
        return self.value.stopped

    @stop_gradient.setter
    def stop_gradient(self, stop: bool) -> None:
        self.block.program.set_stop_gradient(self.value, bool(stop))

    @property
    def is_parameter(self) -> bool:
        return isinstance(self, ParameterBase)

    def is_dense_tensor_type(self) -> bool:
        """Whether it is one tensor."""
        return not self._spec.array

    def is_dense_tensor_array_type(self) -> bool:
        """Whether it is a tensor array."""
        return self._spec.array

    def initialized(self) -> bool:
        """True: where PIR has a null value, paddleshim has None."""
        return True

    def is_same(self, other: object) -> bool:
        """Whether both name one value. `==` would record a comparison."""
        return isinstance(other, Variable) and other.value is self.value

    def get_value(self, scope: Scope | None = None) -> DenseTensor:
        """The tensor that this state has in `scope`."""
        if not isinstance(scope, (Scope, type(None))):
            raise TypeError(f"scope must be a Scope, but received {type(scope).__name__}")
        scope = scope or global_scope()
        if self.rate is not None:
            self.rate.refresh(scope, self.name)
        slot = scope.find_var(self.name)
        if slot is None:
            raise ValueError(f"{self.name} is not in the scope; run the startup program first")
        return slot.get_tensor()

    def set_value(self, value: Any, scope: Scope | None = None) -> None:
        """Give this state new elements in `scope`."""
        if not hasattr(value, "__array__"):
            raise TypeError(f"set_value takes an array, but received {type(value).__name__}")
        held, given = self.get_value(scope), convert.view_numpy(np.asarray(value))
        if not self._spec.admits(given.shape) or given.dtype is not self._spec.dtype:
            raise ValueError(f"{self.name} is {describe(self)}; cannot set {describe(given)}")
        held.set(value, held._place() if held._is_initialized() else None)

    def _set_info(self, key: str, value: object) -> None:
        """Keep a note of the user's with the variable."""
        vars(self).setdefault("_info", {})[key] = value

    def _get_info(self, key: str) -> Any:
        return vars(self).get("_info", {}).get(key)

    def _name_after(self, prefix: str) -> None:
        self.name = self.block.program.fresh_name(prefix)

    def naming(self, value: Value) -> Variable:
        """This variable if it names `value` now, or else a stand-in that does."""
        if self.value is value:
            return self
        twin = copy.copy(self)
        twin.value, twin.versions = value, [value]
        return twin

    # Writing

    def rebind(self, value: Value) -> None:
        """Name `value` from here on."""
        value.variable = self
        self.block.program.note_rebinding(self)
        if self.is_state and self.value.stop_gradient is not None:
            self.block.program.set_stop_gradient(value, self.value.stop_gradient)
        self.versions.append(value)
        self.value = value

    def _receive(self, result: TensorBase) -> None:
        if result is self:
            return
        if mode.recorder is None:
            raise TypeError(f"{self.name} is a static Variable, but eager mode is on")
        if not (isinstance(result, Variable) and result._is_fresh()):
            result = share_data(result) if isinstance(result, Variable) else assign(result)
        assert isinstance(result, Variable)
        if self._is_unwritten() and result.block is not self.block:
            self._start_empty(result._spec.bare())
        result.block.forget(result)
        result.block.program.resolve(self).rebind(result.value)

    def _is_unwritten(self) -> bool:
        is_tensor = not (self.is_state or self._spec.array)  # an array starts empty in any case
        return is_tensor and self in self.block.shapeless and len(self.versions) == 1

    def _start_empty(self, spec: Spec) -> None:
        """Give it a value for the paths that do not reach its first write, which is in a branch."""
        self.block.shapeless.remove(self)
        with self.block.program.appending_to(self.block):
            self._receive(full([0] * spec.ndim, 0, spec.dtype))
        self.value.spec = spec

    def _is_fresh(self) -> bool:
        latest = self.block.program.current_block().latest
        last = latest is not None and self.value.node is latest
        return last and len(self.versions) == 1 and not self.is_state

    def _update(self, compute: Callable[[Any], TensorBase], rebind: bool = False) -> None:
        result = compute(self)
        if not rebind and not self._spec.admits(result._spec.shape):
            raise ValueError(f"an in-place result {describe(result)} does not fit {describe(self)}")
        self._receive(result)

    _overwrite = _receive

    def detach(self) -> Variable:
        """A copy through which no gradient flows."""
        result = assign(self)
        result.stop_gradient = True
        return result

    # A variable has no elements until its program runs.

    def _no_value(self, wanted: str) -> NoReturn:
        raise NoValueError(
            f"{self.name} is a static Variable, so it has no value for {wanted} until its program "
            "runs. Fetch it with Executor.run, or use paddle.static.nn.cond and while_loop for "
            f"control flow.\n{errors.origin()}"
        )

    def __bool__(self) -> bool:
        """Before PIR, `if mask:` asked whether there is one. In `to_static` it cannot mean that."""
        program = self.block.program
        if not program.legacy or program.shape_reader is not None:
            self._no_value("bool()")
        return True

    def __int__(self) -> int:
        self._no_value("int()")

    def __float__(self) -> float:
        self._no_value("float()")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        self._no_value("numpy")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """NumPy comes here for `np.log(x)`, and for an operator with an array on its left."""
        if options.get("out", (None,))[0] is inputs[0]:  # `array += x` makes a new variable
            del options["out"]
        call = ufuncs.counterpart(ufunc, inputs) if method == "__call__" and not options else None
        return self._no_value("numpy") if call is None else call()

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        """`np.ones_like` and its kin need only the shape. Others act as without this method."""
        blank = np.empty(())
        if function in _NUMPY_LIKE and args and args[0] is self and UNKNOWN not in self._spec.shape:
            args = (np.empty(self._spec.shape, dtype_name(self._spec.dtype)), *args[1:])
        return blank.__array_function__(function, (), args, kwargs)

    def item(self, *args: int) -> Variable:
        """The only element, or the one at a flat offset or at coordinates, as a 0-D variable."""
        if not args and not set(self._spec.shape) <= {1, UNKNOWN}:
            raise ValueError(f"item() needs one element, but this is {describe(self)}")
        if len(args) not in (0, 1, self.ndim):
            raise ValueError(f"item() takes 1 or {self.ndim} indices, not {len(args)}")
        return (self.flatten()[args] if len(args) == 1 else self[args]).reshape([])

    def numpy(self) -> NoReturn:
        """Refused: fetch the variable instead."""
        self._no_value("numpy()")

    def gradient(self) -> NoReturn:
        """Refused: fetch `grad_name` instead."""
        self._no_value("gradient()")

    def clear_gradient(self) -> NoReturn:
        """Refused: each run of a program computes its gradients anew."""
        self._no_value("clear_gradient()")

    def backward(self, *args: object, **kwargs: object) -> NoReturn:
        """Refused: use an optimiser's `minimize`, or `append_backward`."""
        raise AssertionError("backward() is for eager mode; a static program uses minimize()")

    def __iter__(self) -> Iterator[Variable]:
        if self.ndim == 0 or self._spec.shape[0] == UNKNOWN or self._spec.array:
            self._no_value("iteration")
        return (self[index] for index in range(self._spec.shape[0]))

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        """The name and the type. The arguments are hints."""
        return repr(self)

    def __repr__(self) -> str:
        kind = "persist var" if self.persistable else "var"
        return f"{kind} {self.name} : {describe(self)}, stop_gradient={self.stop_gradient}"


class Parameter(Variable, ParameterBase):
    """A parameter of a recorded program. Its value lives in a scope."""

    def __init__(self, value: Value, name: str, persistable: bool = True) -> None:
        super().__init__(value, name, persistable)
        self.optimize_attr = {"learning_rate": 1.0}
        self.stop_gradient = False


def handle(value: Value) -> Variable:
    """A variable that stands for `value`, even if the one that named it has been rebound."""
    return value.variable.naming(value)
