"""Programs, and the pair that is being recorded."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from paddleshim._core import errors, unique_name
from paddleshim._core.dtype import differentiable
from paddleshim._core.settings import Settings
from paddleshim._core.tensor import Tensor, TensorBase
from paddleshim._core.versions import release
from paddleshim._ir.block import Block
from paddleshim._ir.node import Role, Value
from paddleshim._ir.scope import DenseTensor, Scope
from paddleshim._ir.variable import Parameter, Variable


class Strategy(NamedTuple):
    """How a program is to be run, beyond what its nodes say. `_runtime.run` applies it."""

    #: The names of the variables that are kept for the backward pass, if the rest is recomputed.
    checkpoints: frozenset[str] = frozenset()
    #: The `Layouts` of a program whose tensors are sharded over processes.
    layouts: Any = None
    #: The `Section` of a program that is cut into the stages of a pipeline.
    pipeline: Any = None
    #: Whether a transpiler has made it exchange gradients or parameters with other processes.
    is_replica: bool = False


class Program:
    """A recorded computation, run by an `Executor`."""

    if TYPE_CHECKING:  # the modules that are built on programs attach these

        def clone(self, for_test: bool = False) -> Program: ...
        def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str: ...
        def _find_gradient(self, name: str) -> Variable | None: ...

    def __init__(self) -> None:
        self._blocks: list[Block] = []
        self._legacy = defaults.legacy
        #: The role and name scope of the nodes being recorded.
        self.role = Role.FORWARD
        self.name_scope = "/"
        #: The values whose `stop_gradient` was set.
        self.stopped: set[Value] = set()
        #: What was worked out from this version of the program: its runs and its operators.
        self.compiled: dict[Any, Any] = {}
        #: How often each name scope was entered.
        self.name_scopes: Counter[str] = Counter()
        #: Started data loaders. Each run takes a `next_feed()` from each.
        self.readers: list[Any] = []
        #: The inputs and outputs of an inference program, in order.
        self.feed_names: list[str] = []
        self.fetch_names: list[str] = []
        #: Gives what `Variable.shape` is in its place, or None. `jit.save` sets it.
        self.shape_reader: Callable[[Variable], Any] | None = None
        self.strategy = Strategy()
        self._seed = defaults.seed
        self._captured: dict[int, Variable] = {}
        self._current = Block(self)

    def touch(self) -> None:
        """Note an edit, so that the next run sees it."""
        self.compiled.clear()

    @property
    def legacy(self) -> bool:
        """Whether it behaves as a ProgramDesc, not as PIR. By default the release decides."""
        return not release.pir if self._legacy is None else self._legacy

    @legacy.setter
    def legacy(self, legacy: bool) -> None:
        self._legacy = legacy

    @property
    def random_seed(self) -> int:
        """The seed of initializers that are given none. Zero means the global generator."""
        return self._seed

    @random_seed.setter
    def random_seed(self, seed: int) -> None:
        if not isinstance(seed, int):
            raise ValueError(f"random_seed must be an int, but received {type(seed).__name__}")
        self._seed = seed

    def global_seed(self, seed: int = 0) -> None:
        """Set `random_seed` for this program and for all that are made later."""
        self.random_seed = defaults.seed = seed
        if self.legacy:
            defaults.legacy_seed = seed

    # Blocks

    @property
    def blocks(self) -> list[Block]:
        return self._blocks

    @property
    def num_blocks(self) -> int:
        return len(self.blocks)

    def global_block(self) -> Block:
        """The top level."""
        return self.blocks[0]

    def block(self, index: int) -> Block:
        """The block with this number."""
        return self.blocks[index]

    def current_block(self) -> Block:
        """The block that new nodes go to."""
        return self._current

    @contextmanager
    def appending_to(self, block: Block) -> Iterator[Block]:
        """Make `block` the current one."""
        outer, self._current = self._current, block
        try:
            yield block
        finally:
            self._current = outer

    @contextmanager
    def in_role(self, role: Role) -> Iterator[None]:
        """Mark new nodes as part of the backward pass or the update, which test clones omit."""
        outer, self.role = self.role, max(role, self.role)
        try:
            yield
        finally:
            self.role = outer

    def _optimized_guard(self, param_and_grads: object) -> AbstractContextManager[None]:
        """Record part of the update by hand, such as a weight decay."""
        return self.in_role(Role.OPTIMIZE)

    def _lr_schedule_guard(self, is_with_opt: bool = False) -> AbstractContextManager[None]:
        """Record the computation of a learning rate by hand."""
        return self.in_role(Role.OPTIMIZE)

    def _backward_role_guard(self) -> AbstractContextManager[None]:
        """Record part of the backward pass by hand."""
        return self.in_role(Role.BACKWARD)

    # Variables

    def list_vars(self) -> Iterator[Variable]:
        """Every variable."""
        return itertools.chain.from_iterable([list(block.vars.values()) for block in self.blocks])

    def all_parameters(self) -> list[Parameter]:
        """Every parameter, in order of creation."""
        return self.global_block().all_parameters()

    def parameters_num(self) -> int:
        """The number of parameters."""
        return len(self.all_parameters())

    def get_all_parameter_values(self) -> dict[str, Parameter]:
        """Every parameter, by name."""
        return {parameter.name: parameter for parameter in self.all_parameters()}

    def get_parameter_value_by_name(self, name: str) -> Parameter | None:
        """The parameter of that name, if there is one."""
        return self.get_all_parameter_values().get(name)

    def get_output_value_by_name(self, name: str) -> Variable | None:
        """The feed or the result of that name, if there is one."""
        return self.find(name)

    def get_value_by_op_id(self, ids: int | Iterable[int]) -> list[Variable]:
        """The results of the operators that have these `id()`s."""
        wanted = {ids} if isinstance(ids, int) else set(ids)
        found = [op for block in self.blocks for op in block.ops if op.id() in wanted]
        if not found:
            raise ValueError(f"(InvalidArgument) the program has no operator with an id in {ids}")
        return [result for op in found for result in op.results()]

    def set_parameters_from(self, other: Program) -> None:
        """Declare the parameters of another program. Their values are shared, by name."""
        for parameter in other.all_parameters():
            self.resolve(parameter)

    def find(self, name: str) -> Variable | None:
        """The variable of that name that the current block can see, or that any block has."""
        block: Block | None = self._current
        while block is not None and name not in block.vars:
            block = block.parent
        if block is not None:
            return block.vars[name]
        if name.endswith("@GRAD"):
            return self._find_gradient(name)
        return next((block.vars[name] for block in self.blocks if name in block.vars), None)

    def fresh_name(self, prefix: str) -> str:
        """An unused name such as `mean_0.tmp_0`."""
        names = (f"{unique_name.temporary(prefix)}.tmp_0" for _ in itertools.count())
        return next(name for name in names if name not in self.global_block().vars)

    def resolve(self, tensor: TensorBase) -> Variable:
        """This program's variable for an eager tensor, or for a variable of any program.

        State is shared between programs by name, and so is a variable with its clones.
        """
        if isinstance(tensor, Tensor):
            return self._capture(tensor)
        assert isinstance(tensor, Variable)
        if tensor.block.program is self:
            return tensor
        if tensor.captured is not None:
            return self._capture(tensor.captured)
        found = self.find(tensor.name)
        if found is not None:
            return found
        if not tensor.persistable:
            raise ValueError(
                f"the variable {tensor.name} belongs to another Program; "
                "use it under that program's program_guard"
            )
        spec = tensor._spec.bare()
        twin = self.global_block().add_input(tensor.name, spec, True, isinstance(tensor, Parameter))
        twin.stop_gradient = tensor.stop_gradient
        vars(twin).update(
            {key: item for key, item in vars(tensor).items() if key not in vars(twin)}
        )
        if isinstance(tensor, Parameter) and isinstance(twin, Parameter):
            twin.optimize_attr = tensor.optimize_attr
        return twin

    def _capture(self, tensor: Tensor) -> Variable:
        if id(tensor) not in self._captured:
            spec = tensor._spec
            taken = tensor._name is None or self.find(tensor._name) is not None
            variable = self.global_block().add_input(
                self.fresh_name("captured") if taken else tensor.name, spec
            )
            variable.captured = tensor
            variable.stop_gradient = tensor.stop_gradient or not differentiable(spec.dtype)
            self._captured[id(tensor)] = variable
        return self._captured[id(tensor)]

    def set_stop_gradient(self, value: Value, stop: bool) -> None:
        value.stop_gradient = stop
        (self.stopped.add if stop else self.stopped.discard)(value)

    def note_rebinding(self, variable: Variable) -> None:
        """Called before a variable is rebound: a sub-block has to yield the new value."""
        if variable.block is not self._current:
            self._current.rebound.setdefault(variable, variable.value)
        self.touch()

    # Whole programs

    def num_ops(self) -> int:
        """The number of operators at the top level."""
        return len(self.global_block().ops)

    def state_dict(self, mode: str = "all", scope: Scope | None = None) -> dict[str, DenseTensor]:
        """The state in `scope` by name: the parameters ("param"), the rest ("opt") or "all"."""
        if not isinstance(mode, str) or not isinstance(scope, (Scope, type(None))):
            raise TypeError(f"state_dict takes a string and a Scope, not {mode!r} and {scope!r}")
        errors.check_choice("mode", mode, ("param", "opt", "all"))
        return {
            variable.name: variable.get_value(scope)
            for variable in self.list_vars()
            if variable.persistable
            and mode in ("all", "param" if isinstance(variable, Parameter) else "opt")
        }

    def set_state_dict(self, state_dict: Mapping[str, Any], scope: Scope | None = None) -> None:
        """Set state in `scope` by name. What does not fit is skipped with a warning."""
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"state_dict must be a dict, not {type(state_dict).__name__}")
        names = state_dict.get("StructuredToParameterName@@", {})
        for key, value in state_dict.items():
            variable = self.find(names.get(key, key))
            try:
                if variable is not None:
                    variable.set_value(value, scope)
                elif value is not names:
                    errors.warn(f"Skip loading for {key!r}: the program has no such variable.")
            except (TypeError, ValueError) as error:
                errors.warn(f"Skip loading for {key!r}: {error}")

    def __deepcopy__(self, memo: dict[int, Any]) -> Program:
        return self.clone()


class _Defaults(Settings):
    """The programs that are recorded into, and the view that new programs take."""

    main: Program
    startup: Program
    #: Overrides the release's choice of view.
    legacy: bool | None = None
    #: The `random_seed` of new programs.
    seed = 0
    #: The latest `global_seed` of a program that is not PIR's.
    legacy_seed = 0
    #: The `device` of new nodes.
    device = ""


defaults = _Defaults()
defaults.main, defaults.startup = Program(), Program()
#: As in Paddle, each view has default programs of its own. These are the other view's.
counterparts: WeakKeyDictionary[Program, tuple[Program, Program]] = WeakKeyDictionary()


def default_main_program() -> Program:
    """The program that operators are recorded into."""
    return defaults.main


def default_startup_program() -> Program:
    """The program that the initialisation of parameters is recorded into."""
    return defaults.startup


@contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    """Record into these programs within the block."""
    for program in (main_program, startup_program or main_program):
        if not isinstance(program, Program):
            raise TypeError(f"program_guard takes Programs, but received {type(program).__name__}")
    with defaults.guard(main=main_program, startup=startup_program or defaults.startup):
        yield
