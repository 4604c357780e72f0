"""Which release of Paddle some code was written for."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from paddleshim._core.versions import RELEASES
from paddleshim._dropin.names import catalogue
from paddleshim._dropin.scanning.sources import Code, Location
from paddleshim._dropin.scanning.uses import Use, is_within

#: Names that only some releases have. The catalogue knows the rest, but has no record of 2.4.
_HOMES = {
    ("1.8", "2.4"): ("fluid",),
    ("2.4",): ("utils.profiler", "static.ParallelExecutor", "static.npu_places"),
    ("2.4", "2.6"): ("static.ExecutionStrategy",),
    ("2.6",): ("base.dygraph.to_variable", "base.dygraph.base.to_variable"),
    ("2.6", "3.3"): ("base", "pir"),
    ("3.3",): ("base.core.DenseTensor", "nn.init", "nn.Module", "nn.Parameter", "cat", "cuda"),
}
#: Each release stands for the versions below these.
_STANDS_FOR = {"1.8": (2, 0), "2.4": (2, 5), "2.6": (3, 0)}
_PIN = re.compile(r"^[^#\n]*?\bpaddlepaddle(?:[-_]gpu)?\s*(?:==|~=|<=)\s*(\d+)\.(\d+)", re.I | re.M)
#: What a scalar is called, or the function that gives one unless it is told otherwise.
_SCALAR = re.compile(r"(\w*_)?(loss|cost|acc|accuracy|cross_entropy)(_?\d*|_fn|_func)", re.I)
_REDUCTIONS = ("mean", "sum", "max", "min", "prod", "norm", "std", "var", "argmax", "argmin")


class Clue(NamedTuple):
    """Something in the code that suits only some releases."""

    location: Location
    text: str
    releases: tuple[str, ...]
    #: The author stated it, so it outweighs what is inferred.
    stated: bool = False


def from_pins(file: str, text: str) -> Iterator[Clue]:
    """Requirements such as `paddlepaddle==2.3.2`."""
    for pin in _PIN.finditer(text):
        version = int(pin[1]), int(pin[2])
        nearest = next((name for name, end in _STANDS_FOR.items() if version < end), "3.3")
        location = Location(file, line=text.count("\n", 0, pin.end()) + 1)
        yield Clue(location, f"requires Paddle {pin[1]}.{pin[2]}", (nearest,), stated=True)


def from_names(uses: Iterable[Use]) -> Iterator[Clue]:
    """Names that were added or removed, unless the code has a way round them."""
    for use in uses:
        if use.guarded or use.fallback_for:
            continue
        known = [
            Clue(use.location, f"uses {name}", releases)
            for releases, names in _HOMES.items()
            for name in (f"paddle.{name}" for name in names)
            if is_within(use.name, name)
        ]
        having = tuple(catalogue.releases_with(*use.name.rsplit(".", 1))) if "." in use.name else ()
        if having and not known and not {"2.6", "3.3"} <= set(having):
            known = [Clue(use.location, f"uses {use.name}", having)]
        yield from known


def from_mode(uses: Sequence[Use]) -> Iterator[Clue]:
    """A `fluid` graph that is run though no file asks for static mode, which 1.x started in."""
    if not any(use.name.endswith((".enable_static", ".disable_dygraph")) for use in uses):
        for use in uses:
            if is_within(use.name, "paddle.fluid.Executor"):
                yield Clue(use.location, "runs a fluid graph without enable_static()", ("1.8",))


def from_idioms(code: Code) -> Iterator[Clue]:
    """`loss.numpy()[0]`, which needs a scalar to have the shape [1]."""
    nodes = list(ast.walk(code.tree))
    assigned = (node for node in nodes if isinstance(node, ast.Assign) and _is_scalar(node.value))
    scalars = {ast.unparse(target) for node in assigned for target in node.targets}
    for node in nodes:
        match node:
            case ast.Subscript(ast.Call(ast.Attribute(tensor, "numpy"), []), ast.Constant(0)):
                if _is_scalar(tensor, scalars):
                    location = code.location._replace(line=node.lineno)
                    yield Clue(location, "indexes a scalar with .numpy()[0]", ("1.8", "2.4"))


def _is_scalar(node: ast.expr, scalars: Collection[str] = ()) -> bool:
    match node:
        case ast.Call(
            ast.Attribute(inner, "cpu" | "detach" | "clone" | "astype" | "cast" | "sqrt")
        ):
            return _is_scalar(inner, scalars)
        case ast.BinOp(left, _, right):
            sides = [_is_scalar(side, scalars) for side in (left, right)]
            return all(sides) or (sides[0] and isinstance(right, (ast.Constant, ast.Name)))
        case ast.Call(ast.Attribute(owner, name), arguments, keywords) if name in _REDUCTIONS:
            is_function = ast.unparse(owner).partition(".")[0] in ("paddle", "P", "pd")
            return not keywords and len(arguments) == is_function
        case ast.Call(function, _, keywords):
            is_reduced = all(keyword.arg != "reduction" for keyword in keywords)
            return is_reduced and _is_scalar(function)
        case ast.Name(name) | ast.Attribute(_, name):
            return ast.unparse(node) in scalars or bool(_SCALAR.fullmatch(name))
    return False


def choose(clues: Sequence[Clue]) -> str:
    """The release that suits the most files, or the newest of several."""

    def support(release: str) -> tuple[int, int, float]:
        suited = [clue for clue in clues if release in clue.releases]
        against = {clue.location.file for clue in clues if release not in clue.releases}
        return sum(clue.stated for clue in suited), -len(against), float(release)

    return max(RELEASES, key=support)
