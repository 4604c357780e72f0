"""Control flow on tensors. In eager mode each is the plain Python statement."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from paddleshim._core import nest, unique_name
from paddleshim._core.kernel import share_data
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._ir import control
from paddleshim._ir.program import default_main_program
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._ir.variable import Variable
from paddleshim._kernels.control import assertion, first_true, position_of
from paddleshim.tensor.creation import to_tensor

_Branch = Callable[[], Any]


def _tensor(leaf: Any) -> TensorBase:
    return leaf if isinstance(leaf, TensorBase) else to_tensor(leaf)


def _check_single(what: str, tensor: Any) -> None:
    if not isinstance(tensor, TensorBase):
        raise TypeError(f"{what} must be a tensor, but received {type(tensor).__name__}")
    if abs(math.prod(tensor._spec.shape)) != 1:
        raise TypeError(f"{what} must have one element, but is {describe(tensor)}")


def _check_callable(what: str, function: Any) -> None:
    if not callable(function):
        raise TypeError(f"{what} must be callable, but received {type(function).__name__}")


def _choose(index: TensorBase, branches: Sequence[_Branch]) -> Any:
    """The result of the branch that `index` numbers."""
    for branch in branches:
        _check_callable("a branch", branch)
    if in_dynamic_mode():
        return branches[int(index.item())]()
    bodies, results = [], []
    for branch in branches:
        with control.body() as body:
            results.append(branch())
            leaves, layout = nest.flatten(results[-1])
            body.returns([_tensor(leaf) for leaf in leaves])
        if layout != nest.flatten(results[0])[1]:
            raise ValueError(
                "every branch must return the same structure, "
                f"but one returns {results[0]!r} and another {results[-1]!r}"
            )
        bodies.append(body)
    return nest.refill(results[0], control.record_switch(index, bodies))


def cond(
    pred: Any,
    true_fn: _Branch | None = None,
    false_fn: _Branch | None = None,
    name: str | None = None,
    return_names: Sequence[str] | None = None,
) -> Any:
    """`true_fn() if pred else false_fn()`. Only the chosen branch runs."""
    branches = [(lambda: None) if branch is None else branch for branch in (true_fn, false_fn)]
    _check_single("pred", pred)
    if not isinstance(name, (str, type(None))):
        raise TypeError(f"name must be a string, but received {type(name).__name__}")
    result = _choose(first_true([pred]), branches)
    if not in_dynamic_mode():  # a scope for each branch, and three copies of each result
        results = [leaf for leaf in nest.flatten(result)[0] if leaf is not None]
        unique_name.skip_unnamed((true_fn is not None) + (false_fn is not None) + 3 * len(results))
    return result


def case(
    pred_fn_pairs: Sequence[tuple[Any, _Branch]],
    default: _Branch | None = None,
    name: str | None = None,
) -> Any:
    """Run the branch of the first true predicate; if none is, `default` or else the last branch."""
    if not isinstance(pred_fn_pairs, (list, tuple)) or not all(
        isinstance(pair, tuple) and len(pair) == 2 for pair in pred_fn_pairs
    ):
        raise TypeError("pred_fn_pairs must be a list of (predicate, function) tuples")
    predicates, branches = map(list, zip(*pred_fn_pairs, strict=True))
    for predicate in predicates:
        _check_single("a predicate", predicate)
    if default is not None:
        branches.append(default)
    if len(branches) == 1:
        _check_callable("a branch", branches[0])
        return branches[0]()
    return _choose(first_true(predicates[: len(branches) - 1]), branches)


def switch_case(
    branch_index: Any, branch_fns: Any, default: _Branch | None = None, name: str | None = None
) -> Any:
    """Run the branch with that index; if none has it, `default` or else the highest-numbered."""
    _check_single("branch_index", branch_index)
    if branch_index._spec.dtype not in (torch.uint8, torch.int32, torch.int64):
        raise TypeError(f"branch_index must be an integer, but is {describe(branch_index)}")
    if not isinstance(branch_fns, (list, tuple, dict)):
        raise TypeError(f"branch_fns must be a list or a dict, not {type(branch_fns).__name__}")
    pairs = list(branch_fns.items() if isinstance(branch_fns, dict) else branch_fns)
    if all(map(callable, pairs)):
        pairs = list(enumerate(pairs))
    if not all(isinstance(p, tuple) and len(p) == 2 and isinstance(p[0], int) for p in pairs):
        raise TypeError("branch_fns must hold functions, or (int, function) tuples")
    table = dict(pairs)
    if len(table) < len(pairs):
        raise ValueError("the indices in branch_fns must be unique")
    keys = sorted(table)
    branches = [*(table[key] for key in keys), *([] if default is None else [default])]
    return _choose(position_of(branch_index, keys[: len(branches) - 1]), branches)


def _condition(cond: Callable[..., Any], state: Sequence[Any]) -> Any:
    result = cond(*state)
    _check_single("the result of cond", result)
    if result._spec.dtype is not torch.bool:
        raise TypeError(f"the result of cond must be a bool tensor, but is {describe(result)}")
    return result


def _step(body: Callable[..., Any], state: Sequence[Any]) -> list[Any]:
    result = body(*state)
    result = list(result) if isinstance(result, (list, tuple)) else [result]
    if len(result) != len(state):
        raise ValueError(f"body must return {len(state)} loop variables, not {len(result)}")
    return result


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    is_test: bool = False,
    name: str | None = None,
) -> Any:
    """`while cond(*loop_vars): loop_vars = body(*loop_vars)`. Returns the last `loop_vars`."""
    _check_callable("cond", cond)
    _check_callable("body", body)
    if not isinstance(loop_vars, (list, tuple)):
        raise TypeError(f"loop_vars must be a list or a tuple, not {type(loop_vars).__name__}")
    if not loop_vars:
        raise ValueError("loop_vars cannot be empty")
    if in_dynamic_mode():
        state = list(loop_vars)
        while _condition(cond, state):
            state = _step(body, state)
        return state

    # Before PIR the loop updated the caller's own variables, as it still does arrays.
    program = default_main_program()
    leaves, layout = nest.flatten(loop_vars)
    carried: list[Any] = []
    originals = [program.resolve(_tensor(leaf)) for leaf in leaves]
    for variable in originals:
        own = variable._spec.array or (program.legacy and variable.captured is None)
        carried.append(
            variable if own and all(variable is not v for v in carried) else share_data(variable)
        )
    running = share_data(_condition(cond, nest.refill(list(loop_vars), carried)))
    with control.body(loop=True) as loop:
        results, returned = nest.flatten(_step(body, nest.refill(list(loop_vars), carried)))
        if returned != layout:
            raise ValueError("body must return the same structure as loop_vars")
        # Copy first: one result may be another's loop variable.
        changes = [
            (v, share_data(_tensor(r))) for v, r in zip(carried, results, strict=True) if r is not v
        ]
        for variable, result in changes:
            variable._receive(result)
        running._receive(share_data(_condition(cond, nest.refill(list(loop_vars), carried))))
        # A variable that the body only changes in place is the caller's own memory throughout.
        written = [
            at
            for at, (v, r) in enumerate(zip(carried, results, strict=True))
            if r is v and v is not originals[at] and v in loop.block.rebound
        ]
    unique_name.skip_unnamed(1)
    control.record_loop(running, loop)
    for at in written:
        originals[at]._receive(share_data(carried[at]))
        carried[at] = originals[at]
    return nest.refill(list(loop_vars), carried)


def _check_condition(condition: Any) -> None:
    _check_single("a condition", condition)
    if not isinstance(condition, Variable):
        raise TypeError(
            "the condition was computed in eager mode; call paddle.enable_static() first"
        )
    if condition._spec.dtype is not torch.bool:
        raise TypeError(f"a condition must be bool, but is {describe(condition)}")


class While:
    """Repeats its `block()` for as long as `cond`, which the block must update, is true."""

    def __init__(self, cond: Any, is_test: bool = False, name: str | None = None) -> None:
        _check_condition(cond)
        self.cond_var = cond

    @contextmanager
    def block(self) -> Iterator[None]:
        """Record the loop's body."""
        with control.body(loop=True) as body:
            yield
        unique_name.skip_unnamed(1)
        control.record_loop(self.cond_var, body)


def Assert(
    cond: Any, data: Sequence[Any] | None = None, summarize: int = 20, name: str | None = None
) -> None:
    """Stop the run unless `cond` holds, and show the first `summarize` elements of each `data`."""
    if not isinstance(cond, TensorBase) or cond._spec.dtype is not torch.bool:
        raise TypeError(f"cond must be a bool tensor, but received {cond!r}")
    if not isinstance(summarize, int):
        raise TypeError(f"summarize must be an int, but received {summarize!r}")
    assertion(cond, () if data is None else data, summarize)


export(globals())
