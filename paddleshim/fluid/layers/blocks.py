"""Control flow written as `with` blocks, which act by writing to outer variables."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.aliases import ShapeLike, TensorLike
from paddleshim._core.kernel import share_data
from paddleshim._core.namespace import export
from paddleshim._ir import control
from paddleshim._ir.program import default_main_program
from paddleshim._kernels import recurrent
from paddleshim._kernels import shape as shapes
from paddleshim._kernels.control import first_true
from paddleshim.fluid.layers.creation import fill_constant, fill_constant_batch_size_like
from paddleshim.framework.control_flow import While, _check_condition
from paddleshim.tensor.array import array_write, create_array, tensor_array_to_tensor


class Switch:
    """Within `with Switch() as switch`, runs the first `case` that holds, or else the `default`."""

    def __init__(self, name: str | None = None) -> None:
        self._open = False
        self._conditions: list[Any] = []
        self._bodies: list[control.Body] = []

    def __enter__(self) -> Switch:
        self._open = True
        return self

    @contextmanager
    def _branch(self, *condition: Any) -> Iterator[None]:
        if not self._open or len(self._bodies) > len(self._conditions):
            raise ValueError("cases belong within `with Switch()`, and before the default")
        self._conditions += condition
        with control.body() as body:
            yield
        self._bodies.append(body)
        unique_name.skip_unnamed(1)

    def case(self, condition: Any) -> Any:
        """Record what runs if `condition` is the first to hold."""
        _check_condition(condition)
        return self._branch(condition)

    def default(self) -> Any:
        """Record what runs if no condition holds."""
        if not self._conditions:
            raise ValueError("the default needs a case before it")
        return self._branch()

    def __exit__(self, error: Any, *_: object) -> None:
        if error is None and self._conditions:
            if len(self._bodies) == len(self._conditions):
                with control.body() as idle:
                    self._bodies.append(idle)
            control.record_switch(first_true(self._conditions), self._bodies)
        self._open = False


class ConditionalBlock:
    """Runs its `block()` if a condition holds, or else if none of the inputs is empty."""

    def __init__(
        self, inputs: list[TensorLike], is_scalar_condition: bool = False, name: str | None = None
    ) -> None:
        tests = inputs if is_scalar_condition else [x.numel() > 0 for x in inputs]
        self._condition = functools.reduce(operator.and_, tests)

    @contextmanager
    def block(self) -> Iterator[None]:
        """Record what runs."""
        with Switch() as switch, switch.case(self._condition):
            yield


class StaticRNN:
    """Repeats its `step()` along the first axis of the inputs. Call it for the outputs."""

    def __init__(self, name: str | None = None) -> None:
        self._stepping = False
        self._length: Any = None
        self._sequences: dict[Any, Any] = {}
        self._updates: dict[Any, Any] = {}
        self._arrays: list[Any] = []
        self._outputs: list[Any] | None = None

    @contextmanager
    def step(self) -> Iterator[None]:
        """Record one step."""
        self._outer = default_main_program().current_block()
        self._time, running = fill_constant([1], "int64", 0), fill_constant([1], "bool", True)
        with While(running).block():
            self._stepping = True
            yield
            self._stepping = False
            if self._length is None:
                raise ValueError("a StaticRNN needs a step_input")
            # Copy first: one memory may be updated with another.
            for memory, new in [(m, share_data(new)) for m, new in self._updates.items()]:
                memory._receive(new)
            self._time._receive(self._time + 1)
            running._receive(self._time < self._length)
        self._outputs = [tensor_array_to_tensor(array, 0, True)[0] for array in self._arrays]

    def _before_loop(self) -> Any:
        if not self._stepping:
            raise ValueError("this method belongs within `with rnn.step()`")
        return self._outer.program.appending_to(self._outer)

    def step_input(self, x: TensorLike) -> Any:
        """This step's slice of `x`."""
        with self._before_loop():
            if len({whole.shape[0] for whole in (x, *self._sequences.values())} - {-1}) > 1:
                raise ValueError("the inputs of a StaticRNN must have the same number of steps")
            self._length = shapes.shape(x)[0]
        now = recurrent.step_of(x, self._time, 0)
        self._sequences[now] = x
        return now

    def memory(
        self,
        init: Any = None,
        shape: ShapeLike | None = None,
        batch_ref: Any = None,
        init_value: float = 0.0,
        init_batch_dim_idx: int = 0,
        ref_batch_dim_idx: int = 1,
    ) -> Any:
        """A state that starts as `init`, or as `init_value` with the batch of a step input."""
        with self._before_loop():
            if init is not None:
                return share_data(init)
            if shape is None or batch_ref is None:
                raise ValueError("a memory needs init, or else shape and batch_ref")
            whole = self._sequences.get(batch_ref, batch_ref)
            return fill_constant_batch_size_like(
                whole, shape, whole.dtype, init_value, ref_batch_dim_idx, init_batch_dim_idx
            )

    def update_memory(self, mem: Any, var: Any) -> None:
        """Make `var` the next step's `mem`."""
        self._updates[mem] = var

    def step_output(self, o: Any) -> None:
        """Collect `o` from every step."""
        with self._before_loop():
            self._arrays.append(create_array(o.dtype))
        array_write(o, self._time, self._arrays[-1])

    def output(self, *outputs: Any) -> None:
        """Collect each of these from every step."""
        for output in outputs:
            self.step_output(output)

    def __call__(self) -> Any:
        if not self._outputs:
            raise ValueError("a StaticRNN has outputs after a step() that declares some")
        return self._outputs[0] if len(self._outputs) == 1 else self._outputs


export(globals())
