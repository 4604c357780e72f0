"""The shapes and dtypes of a kernel's results, from those of its arguments.

Unless a kernel states a rule, it is run on `meta` tensors with the unknown sizes set to several
values. A size of the result that changes with them is unknown too. Torch spends a second and 75 MB
on its first `meta` operator, so the kernels that take an empty batch are run on one instead.
"""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import torch

from paddleshim._core.arguments import READERS, Kind, leaves, map_tree
from paddleshim._core.dtype import default_dtype
from paddleshim._core.kernel import Kernel
from paddleshim._core.mode import mode, outside_torch_autocast
from paddleshim._core.spec import UNKNOWN, Spec, broadcast, common_shape
from paddleshim._core.versions import release
from paddleshim._ir.sizes import with_elements

#: Sizes tried for an unknown one. The first two have many divisors and must work. The last may
#: fail; it shows up results such as min(size, 5).
_PROBES = (5040, 10080, 2)
_MOST_RETRIES = 500
_MOST_CACHED = 10_000
_META, _CPU = torch.device("meta"), torch.device("cpu")
_PLAIN = (Spec, numbers.Number, str, torch.dtype, type(None), type(...))

_cache: dict[Any, Any] = {}


class _Unknown:
    """A number that is not known until the program runs."""

    def __init__(self, integer: bool) -> None:
        self.integer = integer


def infer(kernel: Kernel, arguments: list[Any]) -> Any:
    """What the kernel returns, with a `Spec` for each tensor. `arguments` has them too."""
    try:
        key = (kernel, release.version, default_dtype(), _key(arguments))
        return _cache[key]
    except TypeError:
        return _infer(kernel, arguments)
    except KeyError:
        pass
    if len(_cache) >= _MOST_CACHED:
        _cache.clear()
    result = _cache[key] = _infer(kernel, arguments)
    return result


def _key(tree: Any) -> Any:
    """Raises TypeError for an object that could change, or keep an optimiser or a model alive."""
    if isinstance(tree, slice):
        return slice, _key([tree.start, tree.stop, tree.step])
    if isinstance(tree, (list, tuple)):
        return type(tree), *map(_key, tree)
    if not isinstance(tree, _PLAIN):
        raise TypeError
    return type(tree), tree  # 1, 1.0 and True give different dtypes


def _infer(kernel: Kernel, arguments: list[Any]) -> Any:
    arguments = [
        _attribute(argument, parameter.kind) if parameter.kind in READERS else argument
        for parameter, argument in zip(kernel.parameters, arguments, strict=True)
    ]
    with torch.no_grad(), outside_torch_autocast():
        if kernel.infer is not None:
            result = kernel.infer(*map_tree(lambda _: None, arguments, _Unknown))
        elif kernel.elementwise:
            result = _elementwise(kernel, arguments)
        else:
            result = _probe(kernel, arguments)
        known = kernel.moves and not any(leaves(arguments, _Unknown))
        return with_elements(kernel, arguments, result) if known else result


def _map(function: Callable[[Any], Any], tree: Any) -> Any:
    return map_tree(function, tree, (Spec, _Unknown))


def _attribute(argument: Any, kind: Kind) -> Any:
    """Numbers, known or not, for an attribute that was given as tensors."""
    if isinstance(argument, list):
        return [_attribute(item, Kind.INT) for item in argument]
    if not isinstance(argument, Spec):
        return argument
    many = kind is Kind.INTS and argument.ndim > 0
    if many and UNKNOWN in argument.shape:
        raise ValueError("a tensor that gives a shape or axes must itself have a known length")
    if not many and math.prod(argument.shape) > 1:
        raise ValueError(f"expected a tensor of one element, not of shape {list(argument.shape)}")
    values = argument.values or [None] * (math.prod(argument.shape) if many else 1)
    integer = not argument.dtype.is_floating_point
    read = [_Unknown(integer) if value is None else value for value in values]
    return read if many else read[0]


def _call(kernel: Kernel, arguments: list[Any], device: torch.device) -> Any:
    with mode.using(device=device):
        return kernel.function(*arguments)


def _specs(result: Any) -> Any:
    return map_tree(lambda tensor: Spec(tuple(tensor.shape), tensor.dtype), result, torch.Tensor)


def _elementwise(kernel: Kernel, arguments: list[Any]) -> Any:
    """Broadcast the shapes, and take the dtype, and any dtype error, from one real element."""

    def stand_in(item: Any) -> Any:
        if isinstance(item, _Unknown):
            return 1 if item.integer else 1.0
        return torch.ones((1,) * item.ndim, dtype=item.dtype, device=_CPU)

    shape = broadcast(*(spec.shape for spec in leaves(arguments, Spec)))
    result = _call(kernel, _map(stand_in, arguments), _CPU)
    return map_tree(lambda tensor: Spec(shape, tensor.dtype), result, torch.Tensor)


def _run_on(device: torch.device, kernel: Kernel, arguments: list[Any]) -> Any:
    def stand_in(spec: Spec) -> torch.Tensor:
        return torch.empty(spec.shape, dtype=spec.dtype, device=device)

    return _specs(_call(kernel, _map(stand_in, arguments), device))


def _run_on_empty_batch(kernel: Kernel, arguments: list[Any]) -> Any:
    first, *rest = arguments
    batch, *sizes = first.shape
    results = _run_on(_CPU, kernel, [first.with_shape([0, *sizes]), *rest])
    return _map(lambda spec: spec.with_shape([size or batch for size in spec.shape]), results)


def _run_at(sizes: Sequence[int], kernel: Kernel, arguments: list[Any]) -> Any:
    """The results if what is unknown has these sizes."""
    remaining = iter(sizes)

    def known(item: Any) -> Any:
        if isinstance(item, _Unknown):
            return next(remaining) if item.integer else float(next(remaining))
        return item.with_shape([next(remaining) if n == UNKNOWN else n for n in item.shape])

    sized = _map(known, arguments)
    if kernel.batched and _has_plain_batch(*leaves(arguments, Spec)):
        with suppress(Exception):  # `meta` has the last word
            return _run_on_empty_batch(kernel, sized)
    return _run_on(_META, kernel, sized)


def _has_plain_batch(first: Spec, *others: Spec) -> bool:
    """Whether the other operands are weights, and a size of 0 in a result can only be the batch."""
    weights = (w.dtype is first.dtype and min(w.shape, default=1) > 0 for w in others)
    return first.ndim > 1 and 0 not in first.shape and all(weights)


def _pinnings(count: int, candidates: Sequence[int]) -> Iterator[dict[int, int]]:
    """Ways to fix some of `count` unknowns at candidate sizes, fewest first."""
    for number in range(count + 1):
        for positions in itertools.combinations(reversed(range(count)), number):
            for sizes in itertools.product(candidates, repeat=number):
                yield dict(zip(positions, sizes, strict=True))


def _probe(kernel: Kernel, arguments: list[Any]) -> Any:
    """Where free sizes fail, some must match another operand's: retry with those pinned."""
    is_attribute: list[bool] = []
    known: set[int] = set()
    for item in leaves(arguments, (Spec, _Unknown)):
        is_attribute += (
            [True] if isinstance(item, _Unknown) else [False] * item.shape.count(UNKNOWN)
        )
        known.update(item.shape if isinstance(item, Spec) else ())
    if not is_attribute:
        return _run_at((), kernel, arguments)

    known.update(leaves(arguments, int))
    candidates = [
        *sorted(size for size in known if size > 1),
        1,
        *([0] if any(is_attribute) else []),
    ]
    first_error = None
    for pinned in itertools.islice(_pinnings(len(is_attribute), candidates), _MOST_RETRIES):
        results = []
        for size in _PROBES:
            sizes = [pinned.get(position, size) for position in range(len(is_attribute))]
            try:
                results.append(_run_at(sizes, kernel, arguments))
            except Exception as error:
                first_error = first_error or error
                break
        if len(results) >= 2:
            guessed = any(is_attribute[position] for position in pinned)
            return _merge(kernel, results, guessed)
    assert first_error is not None
    raise first_error


def _merge(kernel: Kernel, results: list[Any], guessed: bool) -> Any:
    flat = [list(leaves(result, Spec)) for result in results]
    if len({tuple(spec.ndim for spec in specs) for specs in flat}) > 1:
        raise ValueError(
            f"{kernel.name}: the number or rank of the results depends on a size that is not known "
            "until the program runs"
        )
    merged = []
    for first, *others in zip(*flat, strict=True):
        shape = (UNKNOWN,) * first.ndim if guessed else first.shape
        for other in others:
            shape = common_shape(shape, other.shape)
        merged.append(Spec(shape, first.dtype))
    remaining = iter(merged)
    return map_tree(lambda _: next(remaining), results[0], Spec)
