"""Operators that print or check a tensor while a program runs."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import torch

from paddleshim._core.dtype import dtype_name
from paddleshim._core.errors import check_choice
from paddleshim._core.lod import lod_of, offsets_of
from paddleshim._core.mode import mode
from paddleshim._core.place import as_place
from paddleshim._core.tensor import TensorBase
from paddleshim._ir import callbacks
from paddleshim._ir.node import Value
from paddleshim._kernels.numerics import watcher
from paddleshim._ops.builders import builds, k
from paddleshim._ops.lowering import Lowering, lowers
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, hint, long
from paddleshim._unsupported import require

_PARTS = ("name", "type", "shape", "layout", "lod")

define(
    "print",
    "x:In",
    first_n=-1,
    message="",
    summarize=-1,
    **{f"print_tensor_{part}": A(True, parameter=part) for part in _PARTS},
    print_phase="BOTH",
    is_forward=hint(True),
)
define(
    "check_numerics",
    "tensor:tensor -> stats:stats values:values",
    op_type="",
    var_name="",
    check_nan_inf_level=A(0, parameter="level"),
    stack_height_limit=hint(-1),
    output_dir="",
)
define(
    "accuracy_check",
    "x:x y:y -> out:out",
    fn_name=hint(""),
    rtol=A(1e-5, pir="f64"),
    atol=A(1e-8, pir="f64"),
    equal_nan=False,
)
define("legacy_assert:assert", "cond data?* -> out?", summarize=long(-1))
define("enable_check_model_nan_inf:", "x", flag=1)
define("disable_check_model_nan_inf:", "x", flag=0)


def _printer(
    name: str, first_n: int, message: str | None, summarize: int, shown: dict[str, bool]
) -> Callable[[torch.Tensor], None]:
    runs = itertools.count()

    def show(tensor: torch.Tensor) -> None:
        if 0 < first_n <= next(runs):
            return
        elements = tensor.detach().flatten()[: None if summarize < 0 else summarize].tolist()
        data = " ".join(f"{e:g}" if isinstance(e, float) else str(e) for e in elements)
        levels = "".join(f"{{{str(level)[1:-1]}}}" for level in offsets_of(lod_of(tensor)))
        lines = [
            (shown["name"], f"Variable: {name}"),
            (message, f"  - message: {message}"),
            (shown["lod"], f"  - lod: {{{levels}}}"),
            (True, f"  - place: {as_place(tensor.device)}"),
            (shown["shape"], f"  - shape: {list(tensor.shape)}"),
            (shown["layout"], "  - layout: NCHW"),
            (shown["type"], f"  - dtype: {dtype_name(tensor.dtype)}"),
            (True, f"  - data: [{data}]"),
        ]
        print("\n".join(line for wanted, line in lines if wanted))

    return show


@builds("print")
def _print(
    x: TensorBase, first_n: int, message: str, summarize: int, print_phase: str, **shown: bool
) -> Any:
    phase, options = print_phase.lower(), (first_n, message, summarize, shown)
    check_choice("print_phase", phase, ("forward", "backward", "both"))
    forward = None if phase == "backward" else _printer(x.name, *options)
    backward = None if phase == "forward" else _printer(f"{x.name}@GRAD", *options)
    return callbacks.print_(x, forward, backward)


@lowers("print")
def _write_print(to: Lowering, x: Value, **_: Any) -> Any:
    require(to.is_saved, "showing its functions as attributes")
    return x


builds("legacy_assert")(lambda **arguments: k.assertion(**arguments))


@builds("accuracy_check")
def _accuracy_check(x: TensorBase, y: TensorBase, **tolerances: Any) -> Any:
    close = k.isclose(x, y, **tolerances)
    k.assertion(k.all(close), [x, y], 20)
    return close


@builds("enable_check_model_nan_inf disable_check_model_nan_inf")
def _switch_checks(name: str, x: TensorBase, flag: int) -> Any:
    """From here on, check operators and their gradients for NaN and infinity, or stop."""
    require(mode.recorder is None, f"{name} in a program")
    watcher.set(checking=bool(flag), _in_layer=bool(flag))
    return x
