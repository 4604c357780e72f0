"""`paddleshim export`: a saved model as a file that torch or an ONNX runtime runs alone."""

from __future__ import annotations

import argparse
import logging
import sys
import warnings
from collections.abc import Sequence


def _shape(text: str) -> tuple[str, list[int]]:
    name, _, sizes = text.rpartition("=")
    if not (name and all(size.strip().isdigit() for size in sizes.split(","))):
        raise argparse.ArgumentTypeError(f"{text!r} is not like x=2,3,48,320")
    return name, [int(size) for size in sizes.split(",")]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="paddleshim export",
        description="Convert a saved Paddle model. Sizes that the model leaves open stay open, and "
        "the result is compared with the model at several sizes before it is written.",
    )
    parser.add_argument("model", help="the model's folder, prefix, or .json or .pdmodel file")
    parser.add_argument("out", help="the file to write: OUT.pt2 for torch.export.load, or OUT.onnx")
    parser.add_argument(
        "--shape",
        type=_shape,
        action="append",
        default=[],
        metavar="NAME=2,3,48,320",
        help="a shape that this input accepts, to trace with (default: one is searched for)",
    )
    parser.add_argument("--opset", type=int, default=18, help="ONNX operator set, 18 or later")
    return parser


def _export(options: argparse.Namespace) -> None:
    from paddleshim._ir.scope import Scope, private_scope
    from paddleshim.interop.exporting import export_program
    from paddleshim.static import load_inference_model

    prefix = options.model
    for suffix in (".json", ".pdmodel", ".pdiparams"):
        prefix = prefix.removesuffix(suffix)
    with private_scope(Scope()):
        program = load_inference_model(prefix, None)[0]
        export_program(program, options.out, dict(options.shape), options.opset)


def main(argv: Sequence[str]) -> int:
    """Run the command, and return its exit status."""
    parser = _parser()
    options = parser.parse_args(argv)
    if options.opset < parser.get_default("opset"):
        parser.error("--opset must be 18 or later")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(record=True) as warned:
        try:
            _export(options)
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            print(f"paddleshim export: {error}", file=sys.stderr)
            return 1
    for warning in warned:
        if warning.category is UserWarning:
            print(f"paddleshim export: warning: {warning.message}", file=sys.stderr)
    print(f"wrote {options.out}")
    return 0
