"""`paddle.distributed.passes`: running a series of rewrites over programs.

Passes of your own derive from `PassBase`. Of Paddle's, those that only save time are hints.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

from paddleshim import _hints
from paddleshim._core.namespace import alias_module, export
from paddleshim._unsupported import refuse


class PassType:
    """Kinds of pass. Only another fusion may follow a fusion."""

    UNKNOWN, COMM_OPT, CALC_OPT, PARALLEL_OPT, FUSION_OPT = range(5)


class _Attributes:
    def __init__(self) -> None:
        self._attrs: dict[str, Any] = {}

    def set_attr(self, key: str, value: Any) -> Any:
        """Note a setting, and return this object."""
        self._attrs[key] = value
        return self

    def get_attr(self, key: str, default: Any = None) -> Any:
        """A setting."""
        return self._attrs.get(key, default)


class PassContext(_Attributes):
    """What passes tell each other. `passes` are those applied so far."""

    def __init__(self) -> None:
        super().__init__()
        self.passes: list[PassBase] = []


class PassBase(_Attributes):
    """A rewrite, defined by `_apply_single_impl(main_program, startup_program, context)`."""

    name: str | None = None
    _REGISTERED_PASSES: ClassVar[dict[str, type[PassBase]]] = {}

    def _check_self(self) -> bool:
        """Whether its settings let it run."""
        return True

    def _check_conflict(self, other_pass: PassBase) -> bool:
        """Whether it may run after `other_pass`."""
        return True

    def _type(self) -> int:
        return PassType.UNKNOWN

    def _may_follow(self, earlier: Iterable[PassBase]) -> bool:
        is_fusion = self._type() == PassType.FUSION_OPT
        return self._check_self() and all(
            (type(other), other.name) != (type(self), self.name)
            and (is_fusion or other._type() != PassType.FUSION_OPT)
            and self._check_conflict(other)
            for other in earlier
        )

    def _apply_single_impl(self, main_program: Any, startup_program: Any, context: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} does not define _apply_single_impl")

    def _apply_impl(self, main_programs: Any, startup_programs: Any, context: Any) -> None:
        for main, startup in zip(main_programs, startup_programs, strict=True):
            self._apply_single_impl(main, startup, context)

    def apply(
        self, main_programs: Any, startup_programs: Any, context: PassContext | None = None
    ) -> PassContext:
        """Rewrite each pair of programs, unless it conflicts with a pass of the context."""
        lists = isinstance(main_programs, list) and isinstance(startup_programs, list)
        if not lists or len(main_programs) != len(startup_programs):
            raise AssertionError("a pass takes a list of programs, and a list of their startups")
        context = context or PassContext()
        if self._may_follow(context.passes):
            self._apply_impl(main_programs, startup_programs, context)
            context.passes.append(self)
        return context


class _Hint(PassBase):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def _apply_single_impl(self, main_program: Any, startup_program: Any, context: Any) -> None:
        """A hint: Paddle's fusion passes tune its own engine, and leave the program as it is."""


def register_pass(name: str) -> Callable[[type[PassBase]], type[PassBase]]:
    """A class decorator that makes a pass known to `new_pass`."""

    def register(kind: type[PassBase]) -> type[PassBase]:
        kind.name, PassBase._REGISTERED_PASSES[name] = name, kind
        return kind

    return register


def new_pass(name: str, pass_attrs: Mapping[str, Any] | None = None) -> PassBase:
    """The pass with this name, given these settings."""
    if name in PassBase._REGISTERED_PASSES:
        made = PassBase._REGISTERED_PASSES[name]()
    elif name in _hints.PASSES:
        made = _Hint(name)
    elif name.startswith(("auto_parallel_", "pipeline_scheduler_")):
        refuse(f"the pass {name}", "use fleet.DistributedStrategy")
    else:
        raise AssertionError(f"no pass named {name!r} is registered")
    for key, value in (pass_attrs or {}).items():
        made.set_attr(key, value)
    return made


def _arranged(passes: Iterable[PassBase], applied: list[PassBase]) -> list[PassBase]:
    """Each in turn takes the latest place where nothing conflicts, or is left out."""
    chosen: list[PassBase] = []
    for new in passes:
        for at in range(len(chosen), -1, -1):
            if new._may_follow(applied + chosen[:at]) and all(
                later._may_follow([new]) for later in chosen[at:]
            ):
                chosen.insert(at, new)
                break
    return chosen


class PassManager:
    """Applies passes in turn. `auto_solve_conflict` first reorders them to avoid conflicts."""

    def __init__(
        self,
        passes: Iterable[PassBase],
        context: PassContext | None = None,
        auto_solve_conflict: bool = True,
    ) -> None:
        self.context = context or PassContext()
        ordered = _arranged(passes, self.context.passes) if auto_solve_conflict else passes
        self.passes = tuple(ordered)
        self.names = [each.name for each in self.passes]

    def apply(self, main_programs: Any, startup_programs: Any) -> PassContext:
        """Rewrite each pair of programs."""
        for each in self.passes:
            self.context = each.apply(main_programs, startup_programs, self.context)
        return self.context


export(globals())
alias_module(f"{__name__}.pass_base", sys.modules[__name__])
