"""Recording Python blocks as the branches and loops of a program."""

from __future__ import annotations

import functools
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import CellType
from typing import Any

from paddleshim._core.dtype import differentiable
from paddleshim._core.errors import Origin, origin
from paddleshim._core.kernel import share_data
from paddleshim._ir import control
from paddleshim._ir.editor import Editor
from paddleshim._ir.program import defaults
from paddleshim._ir.variable import Variable
from paddleshim._kernels.control import first_true
from paddleshim.jit.dy2static import _forms, _heap
from paddleshim.jit.dy2static._forms import Form, Held
from paddleshim.jit.dy2static._values import (
    NUMBERS,
    Dygraph2StaticException,
    Forward,
    as_tensor,
    recording,
    refuse,
)
from paddleshim.nn.layer.layers import Layer

_Heap = Mapping[int, _heap.Contents]
#: How often a loop's body is run to find what it changes.
_MOST_TRIALS = 8


class _State:
    """The holders that differ between paths, and the form of each."""

    def __init__(self, before: _heap.Snapshot, paths: Sequence[_Heap]) -> None:
        self.before = before
        changed = dict.fromkeys(key for changes in paths for key in changes)
        self.forms: dict[int, Form] = {
            key: _forms.of_contents([self._held(key, changes) for changes in paths])
            for key in changed
        }

    def _held(self, key: int, changes: _Heap) -> Held:
        return Held(self.before.holders[key], ChainMap(dict(changes), self.before.contents))

    def tensors(self, changes: _Heap) -> list[Any]:
        """What a path contributes."""
        forms = self.forms.items()
        return [t for key, form in forms for t in form.tensors(self._held(key, changes))]

    def install(self, tensors: Sequence[Variable]) -> None:
        """Give the holders the values that these tensors make."""
        remaining = iter(tensors)
        for key, form in self.forms.items():
            holder = self.before.holders[key]
            if isinstance(form, _forms.Parts):
                _heap.write(holder, form.contents(remaining))
            else:
                _heap.write(holder, {0: Forward.of(holder, form.build(remaining))})
            # `jit.save` puts layers back itself, once it has seen which buffers were replaced.
            if recording.active and not isinstance(holder, (CellType, Layer)):
                contents = self.before.contents[key]
                recording.undo.append(functools.partial(_heap.write, holder, contents))


@contextmanager
def _trying(before: _heap.Snapshot, at: Origin, loop: bool = False) -> Iterator[control.Body]:
    """Record a block, and undo what it did to Python's state."""
    try:
        with control.body(loop) as body:
            yield body
    except Dygraph2StaticException:
        raise
    except Exception as error:
        raise Dygraph2StaticException(
            f"{type(error).__name__}: {error}\nEvery path is recorded where control flow depends "
            f"on a tensor, and one raised this error, in\n{at}"
        ) from error
    finally:
        before.restore()


@contextmanager
def _reopened(body: control.Body) -> Iterator[None]:
    """Go on recording at the end of a block."""
    outer = {variable: variable.value for variable in body.rebound}
    for variable, value in body.rebound.items():
        variable.value = value
    try:
        with defaults.main.appending_to(body.block):
            yield
    finally:
        for variable, value in outer.items():
            variable.value = value


def branch(condition: Variable, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> None:
    """Record two blocks, of which a 0-D bool tensor chooses one."""
    before = _heap.Snapshot([if_true, if_false])
    bodies, paths = [], []
    for block in (if_true, if_false):
        with _trying(before, origin()) as body:
            block()
            paths.append(before.changes())
        bodies.append(body)
    state = _State(before, paths)
    for body, changes in zip(bodies, paths, strict=True):
        with _reopened(body):
            body.returns(state.tensors(changes))
    state.install(control.record_switch(first_true([condition]), bodies))


def _first_differs(form: Form, held: Held) -> bool:
    """Whether a value on entering a loop is unlike those that its body leaves."""
    if isinstance(form, _forms.Parts) and held.value is not _forms.UNBOUND:
        return any(_first_differs(part, held.part(key)) for key, part in form.parts.items())
    if isinstance(form, _forms.Constant):
        return form.conflicting and form.value is not held.value
    if isinstance(form, _forms.Leaf):
        return isinstance(held.value, NUMBERS) and form.spec.ndim > 0
    return held.value is None


def loop(condition: Variable, step: Callable[[], Any], peeled: bool = False) -> None:
    """Record `step` as a loop. It returns the next condition, and `condition` is the first.

    The body is run on variables that stand for what earlier runs of it changed, until it changes
    nothing more. If it gives a variable another kind of value, as in `total = 0` or `state = None`,
    the first iteration is recorded apart.
    """
    before = _heap.Snapshot([step])
    paths: list[_Heap] = [{}]
    state = _State(before, paths)
    for _ in range(_MOST_TRIALS):
        running, *carried = map(share_data, [condition, *state.tensors({})])
        for variable in (running, *carried):
            variable.value.spec = variable._spec.bare()
            variable.value.follows_gradient = differentiable(variable._spec.dtype)
        with _trying(before, origin(), loop=True) as body:
            state.install(carried)
            following = as_tensor(step())
            paths.append(before.changes())
            wider = _State(before, paths)
            if wider.forms == state.forms:
                # Copy first: one result may be another's loop variable.
                results = list(map(share_data, [following, *state.tensors(paths[-1])]))
                for variable, result in zip([running, *carried], results, strict=True):
                    variable._receive(result)
        if wider.forms == state.forms:
            control.record_loop(running, body)
            state.install(carried)
            return
        Editor(body.block).discard()
        state = wider
        if not peeled and any(
            _first_differs(f, state._held(k, {})) for k, f in state.forms.items()
        ):
            return branch(condition, lambda: _rest_of_loop(step), lambda: None)
    refuse("the variables of this loop take a new form in every iteration")


def _rest_of_loop(step: Callable[[], Any]) -> None:
    if (condition := step()) is not False:
        loop(as_tensor(condition), step, peeled=True)
