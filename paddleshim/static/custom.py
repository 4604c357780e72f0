"""`paddleshim.custom_op`: operators of the user's own, written on torch."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch

from paddleshim._core.arguments import Tree, leaves, map_tree
from paddleshim._core.dtype import as_paddle
from paddleshim._core.kernel import Kernel
from paddleshim._core.namespace import export
from paddleshim._core.spec import Spec
from paddleshim.static.input import InputSpec


def custom_op(
    function: Callable[..., Any] | None = None,
    *,
    name: str | None = None,
    infer: Callable[..., Any] | None = None,
) -> Any:
    """Make a function of torch tensors, or a `torch.library` operator, work on Paddle's.

    It works in eager and static mode, with torch's gradients. It must not change its inputs.
    Static mode finds the results' shapes by running it on `meta` tensors. Where that cannot work,
    give `infer`: it takes the same arguments, with an `InputSpec` for each tensor, and returns an
    `InputSpec` for each result.
    """
    if function is None:
        return functools.partial(custom_op, name=name, infer=infer)
    if not callable(function):
        raise TypeError(f"custom_op takes a function, but received {type(function).__name__}")
    label = name or getattr(function, "__name__", None) or "custom_op"

    def run(args: Tree, keywords: Tree) -> Any:
        given = {id(tensor) for tensor in leaves((args, keywords), torch.Tensor)}
        try:
            result = function(*args, **dict(keywords))
        except Exception as error:
            if "meta" not in str(error).lower() and "fake impl" not in str(error):
                raise
            raise ValueError(
                f"the shapes of {label}'s results cannot be found without its inputs' elements "
                f"({error}); state them with custom_op(..., infer=)"
            ) from error
        return map_tree(lambda t: t.clone() if id(t) in given else t, result, torch.Tensor)

    def rule(args: Any, keywords: Any) -> Any:
        assert infer is not None
        args, keywords = map_tree(
            lambda spec: InputSpec(spec.shape, as_paddle(spec.dtype)), (args, keywords), Spec
        )
        return map_tree(lambda spec: spec._spec, infer(*args, **dict(keywords)), InputSpec)

    kernel = Kernel(label, run, inspect.signature(run), infer=None if infer is None else rule)

    def call(*args: Any, **kwargs: Any) -> Any:
        return kernel.dispatch((args, list(kwargs.items())))

    call.__name__ = call.__qualname__ = label
    call.__doc__ = function.__doc__
    return call


export(globals())
