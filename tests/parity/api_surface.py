#!/usr/bin/env python3
"""Score an implementation of `paddle` against the public names of real Paddle.

A name matches when it exists, is the same kind of thing (class, callable,
property), and names the same parameters in the same order with the same simple
defaults. Extra optional parameters after those are fine. A bare
`(*args, **kwargs)` is not: wrappers must expose the signature they wrap.

In the table, a signature of `?` means that real Paddle does not expose one, and
a default of `...` means that there is one but it is not a plain literal.
`--dump` rewrites the table; run it with the Python that has real Paddle.

Exit status: 0, or 1 below `--min`, or 2 when nothing could be scored.
"""

from __future__ import annotations

import argparse
import ast
import importlib
import inspect
import math
import pkgutil
import re
import sys
from collections import Counter
from collections.abc import Iterator
from inspect import Parameter
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

TABLE = Path(__file__).resolve().parent / "baselines" / "api-3.3.1.tsv"
CLASSES = (
    "paddle.Tensor",
    "paddle.nn.Layer",
    "paddle.optimizer.Optimizer",
    "paddle.static.Program",
    "paddle.static.Executor",
)
# Top-level names that scripts use although `paddle.__all__` omits them.
UNLISTED = """set_device get_device set_default_device get_default_device norm inverse
cholesky sigmoid int long short get_cudnn_version is_compiled_with_cuda
is_compiled_with_rocm is_compiled_with_xpu is_compiled_with_cinn
is_compiled_with_custom_device is_compiled_with_distribute"""
# (pattern searched in the full name, scope, reason); the first hit decides.
SCOPES = (
    (r"\.is_compiled_with_|\.get_\w+_custom_device", "core", ""),  # Feature probes.
    (r"(?i)(?<![a-z])[ix]pu|custom_device|(default|gpgpu)_backend", "out", "vendor hardware"),
    (r"_trt_|tensorrt", "out", "TensorRT"),
    (r"\.incubate\.cc\.", "out", "Paddle's compiler"),
    (
        r"\.distributed\.(ps\.|\w+Entry$|(InMemory|Queue)Dataset$)|DataGenerator$"
        r"|\.fleet\.fleet_util\.|\.incubate\.distributed\.fleet\.utils\.|DistributedInfer$"
        r"|HDFSClient$|sparse_embedding$|ctr_metric_bundle$|_from_dataset$|heter_trainer$",
        "out",
        "parameter server",
    ),
    (r"\.nn\.(quant|attention)\.|\.ir_backward\.", "extended", ""),
    (
        r"^paddle\.(\w+$|(Tensor|nn|optimizer|regularizer|linalg|fft|signal|autograd"
        r"|incubate\.autograd|static|io|amp|jit|metric|device|utils|vision|distribution"
        r"|callbacks|inference|version)\.)",
        "core",
        "",
    ),
    (r"", "extended", ""),
)
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Row(NamedTuple):
    namespace: str
    name: str
    kind: str
    scope: str
    reason: str
    signature: str

    @property
    def path(self) -> str:
        return f"{self.namespace}.{self.name}"


def die(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    raise SystemExit(2)


def load(impl: str) -> Any:
    """Import `paddle`, provided by the shim or by the real framework."""
    try:
        if impl == "paddleshim":
            importlib.import_module("paddleshim").install()
        return importlib.import_module("paddle")
    except Exception as error:
        die(f"cannot load {impl}: {error!r}")


def owner(namespace: str) -> Any:
    if namespace in CLASSES:
        module, _, name = namespace.rpartition(".")
        return getattr(importlib.import_module(module), name)
    return importlib.import_module(namespace)


def kind_of(namespace: str, value: object) -> str:
    if namespace in CLASSES:
        return "method" if callable(value) else "property"
    if inspect.ismodule(value):
        return "module"
    if inspect.isclass(value):
        return "class"
    return "function" if callable(value) else "constant"


def literal(value: object) -> Any:
    """Return `value` if it is a plain literal (lists as tuples), else `...`."""
    if isinstance(value, (list, tuple)):
        items = tuple(map(literal, value))
        return ... if ... in items else items
    if type(value) is float:
        return value if math.isfinite(value) else ...
    return value if type(value) in (type(None), bool, int, str) else ...


def signature_of(namespace: str, name: str) -> inspect.Signature | None:
    """Return the signature without `self`, annotations and complex defaults."""
    holder = owner(namespace)
    value = getattr(holder, name)
    try:
        params = list(inspect.signature(value).parameters.values())
    except (TypeError, ValueError):
        return None
    if namespace in CLASSES and params and params[0].kind in POSITIONAL:
        static = isinstance(inspect.getattr_static(holder, name, None), staticmethod)
        params = params if static or inspect.ismethod(value) else params[1:]
    defaults = [p.empty if p.default is p.empty else literal(p.default) for p in params]
    return inspect.Signature(
        [Parameter(p.name, p.kind, default=d) for p, d in zip(params, defaults, strict=True)]
    )


def show(signature: inspect.Signature) -> str:
    return str(signature).replace("=Ellipsis", "=...")


def parse(text: str) -> inspect.Signature:
    """Invert `show`. Defaults must be literals, so a table cannot run code."""
    source = f"lambda {text[1:-1]}: 0"
    node = ast.parse(source, mode="eval").body
    if not isinstance(node, ast.Lambda) or not isinstance(node.body, ast.Constant):
        die(f"bad signature in the table: {text}")
    for default in filter(None, [*node.args.defaults, *node.args.kw_defaults]):
        ast.literal_eval(default)
    return inspect.signature(eval(source))


def public_modules(module: ModuleType) -> Iterator[ModuleType]:
    yield module
    for info in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if info.name.startswith("_") or info.name in ("libs", "libpaddle", "proto"):
            continue
        try:
            child = importlib.import_module(f"{module.__name__}.{info.name}")
        except ImportError as error:
            print(f"skipped {module.__name__}.{info.name}: {error}", file=sys.stderr)
        else:
            yield from public_modules(child)


def dump(table: Path) -> None:
    paddle = load("paddle")
    # Each class's names are listed before the walk, whose imports could add to them.
    listed = {namespace: dir(owner(namespace)) for namespace in CLASSES}
    listed |= {m.__name__: list(getattr(m, "__all__", [])) for m in public_modules(paddle)}
    listed["paddle"] += UNLISTED.split()
    lines = ["\t".join(Row._fields)]
    for namespace, names in sorted(listed.items()):
        for name in sorted(n for n in set(names) if not n.startswith("_")):
            path = f"{namespace}.{name}"
            if not hasattr(owner(namespace), name):
                print(f"skipped {path}: listed but not defined", file=sys.stderr)
                continue
            kind = kind_of(namespace, getattr(owner(namespace), name))
            scope, reason = next(rule[1:] for rule in SCOPES if re.search(rule[0], path))
            text = "-"
            if kind in ("class", "function", "method"):
                found = signature_of(namespace, name)
                opaque = found is None or [p.kind for p in found.parameters.values()] == [*VARIADIC]
                text = "?" if opaque or found is None else show(found)
            lines.append("\t".join((namespace, name, kind, scope, reason or "-", text)))
    table.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"wrote {len(lines) - 1} names of Paddle {paddle.__version__}")


def read_table(table: Path = TABLE) -> list[Row]:
    try:
        lines = table.read_text(encoding="utf-8").splitlines()[1:]
        return [Row(*line.split("\t")) for line in lines]
    except (OSError, TypeError) as error:
        die(f"cannot read the table: {error}")


def signature_gap(want: inspect.Signature, got: inspect.Signature) -> str:
    """Say how `got` fails to accept what `want` accepts; empty if it does not."""
    kinds = {p.kind for p in got.parameters.values()}
    positional = [p for p in got.parameters.values() if p.kind in POSITIONAL]
    matched = set()
    for index, param in enumerate(want.parameters.values()):
        if param.kind in VARIADIC:
            if param.kind not in kinds:
                return f"no {param}"
            if param.kind is param.VAR_POSITIONAL and len(positional) > index:
                return f"{positional[index].name} swallows a value of {param}"
            continue
        other = got.parameters.get(param.name)
        if param.kind is param.POSITIONAL_ONLY:
            other = positional[index] if index < len(positional) else None
        elif other and other.kind not in (param.POSITIONAL_OR_KEYWORD, param.KEYWORD_ONLY):
            other = None
        if other is None:
            return f"no parameter {param.name}"
        if param.kind in POSITIONAL and other not in positional[index : index + 1]:
            return f"{param.name} is not at position {index}"
        if param.default is not param.empty and other.default is param.empty:
            return f"{param.name} has no default"
        if param.default not in (param.empty, ..., other.default):
            return f"{param.name} defaults to {other.default!r}, not {param.default!r}"
        matched.add(other.name)
    for name, param in got.parameters.items():
        if name not in matched and param.kind not in VARIADIC and param.default is param.empty:
            return f"extra required parameter {name}"
    return ""


def gap(row: Row) -> str:
    """Say what is wrong with one name; empty if it matches."""
    try:
        value = getattr(owner(row.namespace), row.name)
    except (AttributeError, ModuleNotFoundError):
        return "missing"
    except Exception as error:
        return f"missing ({error!r})"
    if type(value).__module__.endswith(".placeholders"):  # it can only be imported
        return "missing"
    kind = kind_of(row.namespace, value)
    if kind != row.kind and row.kind != "constant" and (row.kind, kind) != ("function", "class"):
        return f"is a {kind}, not a {row.kind}"
    if row.signature in ("-", "?"):
        return ""
    got = signature_of(row.namespace, row.name)
    return "has no signature" if got is None else signature_gap(parse(row.signature), got)


def add_score_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--impl", choices=("paddleshim", "paddle"), default="paddleshim")
    parser.add_argument(
        "--scope",
        choices=("core", "extended", "all"),
        default="all",
        help="default: all, which is core and extended",
    )
    parser.add_argument("--min", type=float, default=0, metavar="PERCENT", help="exit 1 below it")


def in_scope(scope: str, wanted: str) -> bool:
    return scope == wanted or (wanted == "all" and scope != "out")


def percent(part: int, total: int) -> str:
    """Round down, so that 100.0% means every one."""
    return f"{1000 * part // total / 10:.1f}%"


def print_table(counts: dict[str, Counter[str]], columns: tuple[str, ...]) -> None:
    width = max(map(len, ["namespace", *counts]))
    print("namespace".ljust(width), *(f"{c:>8}" for c in (*columns, "score")))
    for namespace, count in [*sorted(counts.items()), ("all", sum(counts.values(), Counter()))]:
        score = percent(count["matched"], count["total"])
        print(namespace.ljust(width), *(f"{count[c]:8}" for c in columns), f"{score:>8}")


def summarize(counts: dict[str, Counter[str]], minimum: float) -> int:
    matched, total = (sum(c[key] for c in counts.values()) for key in ("matched", "total"))
    print(f"matched {matched} of {total} ({percent(matched, total)})")
    return int(100 * matched < minimum * total)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_score_options(parser)
    parser.add_argument(
        "--missing",
        metavar="NAMESPACE",
        help="score one namespace (nn.functional, Tensor, paddle...; or all) and list its gaps",
    )
    parser.add_argument("--table", type=Path, default=TABLE)
    parser.add_argument("--dump", action="store_true", help="rewrite the table from real Paddle")
    args = parser.parse_args()
    if args.dump:
        dump(args.table)
        return 0
    rows = [row for row in read_table(args.table) if in_scope(row.scope, args.scope)]
    if args.missing not in (None, "all"):
        rows = [row for row in rows if row.namespace in (args.missing, f"paddle.{args.missing}")]
    if not rows:
        die("no names in that namespace and scope")
    load(args.impl)
    counts: dict[str, Counter[str]] = {}
    for row in rows:
        problem = gap(row)
        counts.setdefault(row.namespace, Counter()).update(
            total=1, present=int(not problem.startswith("missing")), matched=int(not problem)
        )
        if problem and args.missing:
            print(f"{row.path}{row.signature.strip('-?')}: {problem}")
    print_table(counts, ("total", "present", "matched"))
    return summarize(counts, args.min)


if __name__ == "__main__":
    sys.exit(main())
