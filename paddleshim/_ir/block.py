"""Blocks: a program's top level, and the bodies of its branches and loops."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from paddleshim._core import unique_name
from paddleshim._core.dtype import VarType, as_torch, default_dtype
from paddleshim._core.spec import Spec
from paddleshim._ir.node import Node, Region, Value
from paddleshim._ir.variable import Parameter, Variable

if TYPE_CHECKING:
    from paddleshim._ir.program import Program

_PARAMETER_OPTIONS = (
    "trainable",
    "stop_gradient",
    "optimize_attr",
    "regularizer",
    "do_model_average",
    "need_clip",
    "is_distributed",
)


class Block(Region):
    """A sequence of nodes, and the variables that they define."""

    if TYPE_CHECKING:  # `_ops.methods` attaches what speaks of Paddle's operators
        ops: list[Any]
        num_ops: Callable[[], int]
        append_op: Callable[..., Any]
        to_string: Callable[..., str]

    def __init__(self, program: Program, parent: Block | None = None, loop: bool = False) -> None:
        super().__init__()
        self.program = program
        self.parent = parent
        self.idx = len(program.blocks)
        self.vars: dict[str, Variable] = {}
        #: It may run many times, so what is known of an outer value holds for the first only.
        self.repeats: bool = loop or (parent is not None and parent.repeats)
        #: While it is recorded: each outer variable that it rebinds, with the value from before.
        self.rebound: dict[Variable, Value] = {}
        #: The attributes that users have set on nodes, and that change no result.
        self.hints: dict[Node, dict[str, Any]] = {}
        #: The variables that `create_var` made with no shape, and that nothing has written yet.
        self.shapeless: set[Variable] = set()
        #: New nodes are recorded before this one, or at the end if it is None.
        self.cursor: Node | None = None
        # The nodes are a ring of links through None, so that an edit takes constant time.
        self._next: dict[Node | None, Node | None] = {None: None}
        self._previous: dict[Node | None, Node | None] = {None: None}
        program.blocks.append(self)

    @property
    def nodes(self) -> tuple[Node, ...]:
        if not self._nodes:
            self._nodes = tuple(self.nodes_after(None))
        return self._nodes

    def nodes_after(self, node: Node | None) -> Iterator[Node]:
        """The nodes that follow `node`, or all of them for None."""
        while (node := self._next[node]) is not None:
            yield node

    @property
    def latest(self) -> Node | None:
        """The node that the next one to be recorded will follow."""
        return self._previous[self.cursor]

    def __contains__(self, node: Node) -> bool:
        return node in self._next

    def _link(self, node: Node, before: Node | None) -> None:
        previous = self._previous[before]
        self._next[previous], self._next[node] = node, before
        self._previous[before], self._previous[node] = node, previous
        for operand in node.operands:
            operand.users[node] = None
        for result in node.results:
            result.node = node
        self._nodes = ()
        self.program.touch()

    def _unlink(self, node: Node) -> Node | None:
        """Take a node out, and return the one that followed it."""
        previous, following = self._previous.pop(node), self._next.pop(node)
        self._next[previous], self._previous[following] = following, previous
        for operand in node.operands:
            operand.users.pop(node, None)
        self._nodes = ()
        self.program.touch()
        return following

    @property
    def parent_idx(self) -> int:
        return -1 if self.parent is None else self.parent.idx

    def sees(self, other: Block) -> bool:
        """Whether `other` is this block or encloses it."""
        return other is self or (self.parent is not None and self.parent.sees(other))

    def declare(self, variable: Variable) -> None:
        self.vars[variable.name] = variable
        self.program.touch()

    def forget(self, variable: Variable) -> None:
        if self.vars.get(variable.name) is variable:
            del self.vars[variable.name]

    def add_input(
        self, name: str, spec: Spec, persistable: bool = False, parameter: bool = False
    ) -> Variable:
        """Declare a variable whose first value comes from outside: a feed, or the scope."""
        kind = Parameter if parameter else Variable
        return kind(Value(spec, self), name, persistable or parameter)

    def has_var(self, name: str) -> bool:
        """Whether this block defines a variable of that name, or its operators show one."""
        if name in self.vars or ".step_" not in name:
            return name in self.vars
        return any(name in op.output_arg_names for op in self.ops)

    def var(self, name: str) -> Variable:
        """The variable of that name."""
        if not isinstance(name, str):
            raise TypeError(f"a variable's name is a string, but received {type(name).__name__}")
        found = self.program.find(name)
        if found is None:
            found = next((v for op in self.ops for v in op.results() if v.name == name), None)
        if found is None or found.block is not self:
            raise ValueError(f"var {name} not in this block")
        return found

    def _find_var_recursive(self, name: str) -> Variable | None:
        if name in self.vars:
            return self.vars[name]
        if self.parent is None:
            return self.program._find_gradient(name) if name.endswith("@GRAD") else None
        return self.parent._find_var_recursive(name)

    def _var_recursive(self, name: str) -> Variable:
        found = self._find_var_recursive(name)
        return self.var(name) if found is None else found

    def all_parameters(self) -> list[Parameter]:
        """The parameters declared here, in order of creation."""
        return [variable for variable in self.vars.values() if isinstance(variable, Parameter)]

    def iter_parameters(self) -> Iterator[Parameter]:
        """The parameters declared here."""
        return iter(self.all_parameters())

    def create_var(
        self,
        name: str | None = None,
        shape: Sequence[int | None] | None = None,
        dtype: Any = None,
        type: VarType = VarType.DENSE_TENSOR,
        lod_level: int | None = None,
        persistable: bool | None = None,
        stop_gradient: bool = False,
        is_data: bool = False,
        need_check_feed: bool = False,
    ) -> Variable:
        """Declare a variable to feed, or for an operator to write. A name that exists is reused."""
        if type not in (VarType.DENSE_TENSOR, VarType.DENSE_TENSOR_ARRAY, VarType.LOD_RANK_TABLE):
            raise NotImplementedError("variables hold tensors, arrays of them, or rank tables")
        name = name or unique_name.unnamed()
        if name in self.vars:
            return _redeclared(self.vars[name], shape, dtype)
        spec = Spec((), default_dtype() if dtype is None else as_torch(dtype))
        spec = replace(spec.with_shape(shape or ()), array=type is VarType.DENSE_TENSOR_ARRAY)
        variable = self.add_input(name, spec, bool(persistable))
        variable.stop_gradient, variable.is_data = stop_gradient, is_data
        variable.need_check_feed = need_check_feed
        if lod_level:
            variable.lod_level = lod_level
        if shape is None:
            self.shapeless.add(variable)
        return variable

    def create_parameter(
        self,
        shape: Sequence[int],
        dtype: Any,
        name: str | None = None,
        initializer: Any = None,
        lod_level: int = 0,
        **options: Any,
    ) -> Parameter:
        """Declare a parameter, and record its initializer here unless it has one already."""
        name = name or unique_name.unnamed()
        if any(size is None or size < 0 for size in shape):
            raise ValueError(f"every size of {name} must be known, but its shape is {list(shape)}")
        top = self.program.global_block()
        if name not in top.vars:
            top.add_input(name, Spec(tuple(map(int, shape)), as_torch(dtype)), parameter=True)
        parameter = _redeclared(top.vars[name], shape, dtype)
        if not isinstance(parameter, Parameter):
            raise ValueError(f"{name} exists, and is not a parameter")
        parameter.lod_level = lod_level
        set_options(parameter, options)
        if initializer is not None and parameter.value.node is None:
            initializer(parameter, self)
        return parameter


def _redeclared(variable: Variable, shape: Sequence[int | None] | None, dtype: Any) -> Variable:
    spec = variable._spec
    if (shape is not None and spec.with_shape(shape).shape != spec.shape) or (
        dtype is not None and as_torch(dtype) is not spec.dtype
    ):
        raise ValueError(f"{variable} exists, and cannot be declared as {dtype} {shape}")
    return variable


def set_options(parameter: Parameter, options: Mapping[str, Any]) -> None:
    """Set what optimisers read from a parameter, from the keywords of `create_parameter`."""
    for option, value in options.items():
        if option not in _PARAMETER_OPTIONS:
            raise TypeError(f"create_parameter() got an unexpected keyword argument {option!r}")
        setattr(parameter, option, value)
