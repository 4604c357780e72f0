"""`public` and `inplace`: what Paddle's functions have in common, derived once."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, overload

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.errors import warn
from paddleshim._core.kernel import KERNELS, Function
from paddleshim._core.quick_calls import shortcut
from paddleshim._core.tensor import Tensor, TensorBase
from paddleshim._core.versions import release

F = TypeVar("F", bound=Function)

#: Keywords that Paddle 3 takes from torch. Each applies wherever the parameter it names exists.
COMMON_ALIASES = {"input": "x", "other": "y", "dim": "axis"}


class _GivenTwiceError(ValueError, TypeError):
    """Paddle raises ValueError for two keywords, and TypeError for a keyword and a position."""


def without_zero_dim(result: Any, given: Any = ()) -> Any:
    """Give 0-D results the shape [1], as Paddle did before 2.5, unless a `given` tensor is 0-D."""
    if any(tensor.ndim == 0 for tensor in leaves(given, TensorBase)):
        return result
    if not any(tensor.ndim == 0 for tensor in leaves(result, TensorBase)):
        return result
    return map_tree(_at_least_1d, result, TensorBase)


def _at_least_1d(tensor: TensorBase) -> TensorBase:
    if tensor.ndim:
        return tensor
    vector = KERNELS["reshape"].dispatch((tensor, [1]))
    if not isinstance(tensor, Tensor):  # it takes over the name, which scripts fetch by
        name, tensor.name = tensor.name, f"{tensor.name}.scalar"
        vector.name = name
    return vector


def _deliver(result: Any, out: Any) -> Any:
    targets, results = list(leaves(out, TensorBase)), list(leaves(result, TensorBase))
    if len(targets) != len(results):
        raise TypeError(f"out must be {len(results)} Tensor(s), but received {out!r}")
    for target, tensor in zip(targets, results, strict=True):
        target._receive(tensor)
    return out


def _derive(function: Function, aliases: Mapping[str, str], out: bool) -> Function:
    signature = inspect.signature(function)
    names = signature.parameters
    renames = {
        alias: name
        for alias, name in {**COMMON_ALIASES, **aliases}.items()
        if name in names and alias not in names
    }
    positional = [name for name, p in names.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
    before_name = positional.index("name") if "name" in positional else sys.maxsize
    special = {*renames, "name", *(["out"] if out else [])}

    def uncommon(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        target = kwargs.pop("out", None) if out else None
        for alias in renames.keys() & kwargs.keys():
            if renames[alias] in (*positional[: len(args)], *kwargs):
                raise _GivenTwiceError(
                    f"cannot specify both {renames[alias]!r} and its alias {alias!r}"
                )
            kwargs[renames[alias]] = kwargs.pop(alias)
        result = function(*args, **kwargs)
        given = list(leaves((args, list(kwargs.values())), TensorBase))
        if given and not release.zero_dim:
            result = without_zero_dim(result, given)
        if target is not None:
            return _deliver(result, target)
        if isinstance(result, Tensor):
            return result
        if name := kwargs.get("name") or dict(zip(positional, args, strict=False)).get("name"):
            for variable in leaves(result, TensorBase):
                if not isinstance(variable, Tensor) and all(variable is not t for t in given):
                    variable._name_after(name)
        return result

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if release.zero_dim and len(args) <= before_name and special.isdisjoint(kwargs):
            return function(*args, **kwargs)
        return uncommon(args, kwargs)

    if out:
        parameters = [*names.values(), inspect.Parameter("out", 3, default=None)]  # type: ignore[arg-type]
        parameters.sort(key=lambda parameter: parameter.kind)
        call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return shortcut(call, function)


def _publish(function: Function, name: str, module: str, method: bool) -> None:
    function.__name__ = function.__qualname__ = name
    function.__module__ = module
    if method:
        setattr(TensorBase, name, function)


@overload
def public(function: F, /, **options: Any) -> F: ...
@overload
def public(**options: Any) -> Callable[[F], F]: ...
def public(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    method: bool = False,
    out: bool = False,
    aliases: Mapping[str, str] | None = None,
    **unknown: Any,
) -> Any:
    """Make a public function of a kernel, or of a function that calls kernels.

    `name` is its public name, where that is not the function's own. `method` attaches it to Tensor
    and Variable. `out` adds the keyword `out=`. `aliases` maps further keywords to the parameters
    that they stand for. In static mode the caller's `name=` names the results.
    """
    if unknown:
        raise TypeError(f"public() has no option {', '.join(unknown)}")
    module = sys._getframe(1).f_globals["__name__"]

    def decorate(function: Function) -> Function:
        call = _derive(function, aliases or {}, out)
        _publish(call, name or function.__name__, module, method)
        return call

    return decorate if function is None else decorate(function)


def inplace(
    function: Function, *, name: str | None = None, method: bool = True, rebind: bool = False
) -> Function:
    """The twin of a public function that leaves the result in its first argument: `log_`.

    `rebind` is for results that are views or have another shape, such as that of `reshape_`.
    """
    signature = inspect.signature(function)
    first = next(iter(signature.parameters))

    def call(*args: Any, **kwargs: Any) -> Any:
        if not args:
            keyword = "input" if "input" in kwargs else first
            args = (kwargs.pop(keyword, None),)
        x, *rest = args
        if not isinstance(x, TensorBase):
            raise TypeError(f"{call.__name__}() needs a Tensor, but received {type(x).__name__}")
        if "out" in kwargs:
            raise TypeError(f"{call.__name__}() takes no out=")

        if not isinstance(x, Tensor) and x.block.program.shape_reader is None:  # not jit.save's
            warn(f"In static graph mode, {call.__name__}() returns a new variable, as in Paddle.")
            return function(*args, **kwargs)

        def compute(current: TensorBase) -> TensorBase:
            # `x.multiply_(x)`: every mention of the tensor means its elements before the write.
            others = [current if item is x else item for item in rest]
            return function(current, *others, **kwargs)

        x._update(compute, rebind)
        return x

    kept = [parameter for parameter in signature.parameters.values() if parameter.name != "out"]
    call.__signature__ = signature.replace(parameters=kept)  # type: ignore[attr-defined]
    call.__doc__ = f"`{function.__name__}`, in place."
    _publish(call, name or f"{function.__name__}_", sys._getframe(1).f_globals["__name__"], method)
    return call


def method(function: F) -> F:
    """Attach a function to Tensor and Variable under its own name, without exporting it."""
    setattr(TensorBase, function.__name__, function)
    return function


def method_of(owner: type, name: str = "") -> Callable[[F], F]:
    """Attach a function to a class of a lower layer, which cannot import what it needs."""

    def attach(function: F) -> F:
        setattr(owner, name or function.__name__, function)
        return function

    return attach
