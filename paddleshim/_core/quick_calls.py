"""The functions that users call, written out for each signature.

Each does the common eager call itself, and hands any other to a general function. Passing `*args`
from wrapper to wrapper, and looping over them, would double the time of a small operator.
"""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable, Sequence
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

import torch

from paddleshim._core import arguments
from paddleshim._core.arguments import Kind
from paddleshim._core.dtype import as_torch
from paddleshim._core.mode import in_torch_autocast, mode
from paddleshim._core.tensor import Size, Tensor
from paddleshim._core.versions import release

if TYPE_CHECKING:
    from paddleshim._core.kernel import Kernel

Function = Callable[..., Any]

#: The types of an argument that is a list of sizes or axes.
LISTS = (list, tuple, Size)
#: Stands for an argument that was not given.
_ABSENT = object()
_FILE = "<paddleshim kernel>"

# The templates call the parameters a0, a1, ..., so that signatures of one form share their code.

#: How the common case of each kind is unwrapped. Any exception sends the call to `dispatch`.
_UNWRAP = {
    Kind.TENSOR: "{0}._quick",
    Kind.TENSORS: "[item._quick for item in {0}] if _type({0}) in _LISTS else {0}._uncommon",
    Kind.OPERAND: "{0} if _type({0}) in _NUMBERS else {0}._quick",
    Kind.INT: "{0} if _type({0}) is _int else {0}._uncommon",
    Kind.SCALAR: "{0} if _type({0}) in _NUMBERS else {0}._uncommon",
    Kind.INTS: "{0} if _type({0}) is _int else _plain_ints({0})",
    Kind.DTYPE: "_as_torch({0})",
    Kind.TREE: "_unwrap_tree({0})",
    Kind.PLAIN: "{0}",
}

#: What `Kernel.dispatch` does, for the common call.
_RUN_KERNEL = """\
    if not (_mode.intercepted{or_autocast}):
        try:
            {unwrap}
        except Exception:
            pass
        else:
            if {same_dtype}:
                try:
                    _result = {function}({unwrapped})
                except Exception as _error:
                    return _kernel.recover(_error, ({names}))
                if _type(_result) is not _TorchTensor:
                    return _wrap_tree(_result)
                _wrapper = _object.__new__(_Tensor)
                _wrapper._t = _result{if_row_major}
                return _wrapper
    return _kernel.dispatch(({names}))
"""

#: For a kernel that `promote`s: its two operands, and what to call unless their dtypes differ.
_UNWRAP_PAIR = """\
if _type(a1) in _NUMBERS: _0 = a0._quick; _1 = a1; _chosen = _function
            elif _type(a0) in _NUMBERS: _0 = a0; _1 = a1._quick; _chosen = _function
            else: _0 = a0._quick; _1 = a1._quick; _chosen = _0.dtype is _1.dtype and _on_tensors
            """

_SHORTCUT = """\
def call({names}*_more, **_named):
    if _more or _named or not _release.zero_dim{or_uncommon}:
        return _general(({names}), _more, _named)
"""

_HELPERS = {
    "__builtins__": builtins,  # torch looks for them here when it imports from C
    "_ABSENT": _ABSENT,
    "_mode": mode,
    "_release": release,
    "_in_torch_autocast": in_torch_autocast,
    "_laid_out": arguments.laid_out,
    "_type": type,
    "_int": int,
    "_object": object,  # Dynamo of torch 2.11 cannot trace `object.__new__` under another name
    "_Tensor": Tensor,
    "_TorchTensor": torch.Tensor,
    "_NUMBERS": arguments.NUMBERS,
    "_LISTS": LISTS,
    "_as_torch": as_torch,
    "_plain_ints": arguments.plain_ints,
    "_unwrap_tree": arguments.unwrap_tree,
    "_wrap_tree": arguments.wrap_tree,
}


@functools.cache
def _compiled(source: str) -> CodeType:
    scope: dict[str, Any] = {}
    exec(compile(source, _FILE, "exec"), scope)
    return scope["call"].__code__


def _written(
    source: str, title: str, names: Sequence[str], defaults: Sequence[Any], scope: dict[str, Any]
) -> Any:
    """The function that `source` defines, with these names for its first parameters."""
    code = _compiled(source)
    code = code.replace(co_name=title, co_varnames=(*names, *code.co_varnames[len(names) :]))
    function = FunctionType(code, _HELPERS | scope, title, tuple(defaults))
    function.__qualname__ = title
    return function


def _names(count: int) -> str:
    return "".join(f"a{at}, " for at in range(count))


def _running(kernel: Kernel) -> tuple[str, dict[str, Any]]:
    """The body that runs a kernel, and the names that it needs."""
    steps = []
    for at, (_, kind, optional) in enumerate(kernel.parameters):
        guard = f"None if a{at} is None else " if optional and kind is not Kind.PLAIN else ""
        steps.append(f"_{at} = {guard}{_UNWRAP[kind].format(f'a{at}')}")
    kinds = [parameter.kind for parameter in kernel.parameters]
    unwrap, same_dtype, function = "; ".join(steps), "True", "_function"
    if kernel.promote and kinds[:2] == [Kind.OPERAND, Kind.OPERAND]:
        unwrap, same_dtype, function = _UNWRAP_PAIR + "; ".join(steps[2:]), "_chosen", "_chosen"
    elif kernel.promote:
        same_dtype = "_type(_1) in _NUMBERS or _type(_0) in _NUMBERS or _0.dtype is _1.dtype"
    body = _RUN_KERNEL.format(
        names=_names(len(steps)),
        or_autocast="" if kernel.moves or kernel.uncast else " or _in_torch_autocast()",
        unwrap=unwrap or "pass",
        same_dtype=same_dtype,
        function=function,
        unwrapped=", ".join(f"_{at}" for at in range(len(steps))),
        if_row_major="" if kernel.view else " if _result.is_contiguous() else _laid_out(_result)",
    )
    on_tensors = kernel.on_tensors or kernel.function
    return body, {"_kernel": kernel, "_function": kernel.function, "_on_tensors": on_tensors}


def entry_point(kernel: Kernel) -> Function:
    """A kernel as a function of Tensors and Variables, which also takes Paddle's `name`."""
    body, scope = _running(kernel)
    parameters = kernel.signature.parameters
    defaults = [p.default for p in parameters.values() if p.default is not p.empty]
    source = f"def call({_names(len(parameters))}name):\n{body}"
    entry = _written(source, kernel.name, list(parameters), [*defaults, None], scope)
    entry.kernel = kernel
    return entry


def shortcut(general: Function, function: Function, list_at: int | None = None) -> Function:
    """A quicker `general`, which is a wrapper that passes common calls to `function` as they are.

    A call is common if it has only the parameters that come before `name`, and the release has 0-D
    tensors. With `list_at`, the argument at that position must be a list too, and the last: the
    general function may tell later arguments from keywords, which the quicker one cannot.
    """
    if not isinstance(function, FunctionType) or (code := function.__code__).co_posonlyargcount:
        return general
    every = code.co_varnames[: code.co_argcount]
    names = every[: every.index("name")] if "name" in every else every
    defaults = dict(zip(every[::-1], (function.__defaults__ or ())[::-1], strict=False))
    if not names or list_at not in (None, len(names) - 1):
        return general

    def pass_on(leading: tuple[Any, ...], more: tuple[Any, ...], named: dict[str, Any]) -> Any:
        args: list[Any] = []
        for at, value in enumerate(leading):
            if value is not _ABSENT and at == len(args):
                args.append(value)
            elif value is not _ABSENT:
                named[names[at]] = value
        return general(*args, *more, **named)

    uncommon = [f"a{at} is _ABSENT" for at, name in enumerate(names) if name not in defaults]
    uncommon += [] if list_at is None else [f"_type(a{list_at}) not in _LISTS"]
    source = _SHORTCUT.format(
        names=_names(len(names)), or_uncommon="".join(f" or {test}" for test in uncommon)
    )
    scope = {"_general": pass_on, "_function": function}
    for at, name in enumerate(names):
        if name in defaults:
            source += f"    if a{at} is _ABSENT: a{at} = _default{at}\n"
            scope[f"_default{at}"] = defaults[name]
    if code.co_filename == _FILE and "name" in every:  # an entry point: its body saves a call
        body, needed = _running(vars(function)["kernel"])
    else:
        body, needed = f"    return _function({_names(len(names))})\n", {}
    call = _written(source + body, code.co_name, names, [_ABSENT] * len(names), scope | needed)
    vars(functools.update_wrapper(call, general)).update(vars(general))  # it wraps the same
    return call
