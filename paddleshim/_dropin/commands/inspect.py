"""`paddleshim inspect`: what a saved model or a checkpoint holds, and whether it loads."""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

_PROGRAMS = (".json", ".pdmodel", "__model__")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="paddleshim inspect",
        description="Print a saved model's inputs, outputs and operators, and anything in it that "
        "is unsupported; or print a checkpoint's contents. Exits with 1 if it does not load.",
    )
    parser.add_argument(
        "model", help="a model's folder, prefix or file, or a checkpoint such as a .pdparams"
    )
    return parser


def _section(title: str, rows: Mapping[str, Any]) -> None:
    """Names come from the file, and are not trusted to be harmless on a terminal."""
    names = [name if name.isprintable() else repr(name) for name in map(str, rows)]
    width = max(map(len, names), default=0)
    print(f"{title}:")
    for name, value in zip(names, rows.values(), strict=True):
        print(f"  {name:{width}}  {value}".rstrip())


def _totals(tensors: Sequence[Any]) -> str:
    counts = [math.prod(tensor.shape) for tensor in tensors]
    size = sum(count * tensor.dtype.itemsize for count, tensor in zip(counts, tensors, strict=True))
    return f"{len(tensors)} tensors, {sum(counts):,} elements, {size / 1e6:.1f} MB"


def _only_program(path: str) -> str | None:
    """The one program in a folder that has no weights to tell it by. Other JSON may lie there."""
    from paddleshim._formats import model_files

    if not os.path.isdir(path) or model_files.is_model(path):
        return None
    found = []
    for file in sorted(Path(path).iterdir()):
        if file.name.endswith(_PROGRAMS):
            with contextlib.suppress(ValueError, OSError):
                model_files.survey(str(file))
                found.append(str(file))
    if len(found) > 1:
        raise ValueError(f"{path} has several programs; name one of {', '.join(found)}")
    return next(iter(found), None)


def _has_weights(place: str, names: Collection[str]) -> bool:
    """Whether the parameters' file exists, or a folder has a file for any of them."""
    in_folder = (os.path.exists(os.path.join(place, name)) for name in names)
    return not names or os.path.isfile(place) or any(in_folder)


def _model(path: str) -> bool:
    import torch

    from paddleshim._core.tensor import describe
    from paddleshim._formats import model, model_files
    from paddleshim._ir.scope import Scope, private_scope

    program_file, parameters = model_files.identify(_only_program(path) or path)
    found = model_files.survey(program_file)
    print(f"program: {program_file} ({found.format})")
    has_weights = _has_weights(parameters, found.parameters)
    where = parameters if has_weights else "not found"
    print(f"parameters: {where} ({_totals(list(found.parameters.values()))})")
    for title, specs in (("inputs", found.inputs), ("outputs", found.outputs)):
        _section(title, {name: describe(spec) if spec else "?" for name, spec in specs.items()})
    _section(f"operators ({found.operators.total()})", dict(found.operators.most_common()))
    if found.unsupported:
        _section("unsupported", dict.fromkeys(sorted(found.unsupported), ""))
        return False
    with private_scope(Scope()):
        state = model.stored_variables(model_files.read_program(program_file))
        if has_weights:
            model_files.read_parameters(state, parameters, torch.device("cpu"))
    verdict = "the model loads" if has_weights else "the program loads, but needs its weights"
    print(f"unsupported: nothing; {verdict}")
    return True


def _entries(item: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(item, dict) and item:
        for key, value in item.items():
            yield from _entries(value, f"{path}/{key}" if path else str(key))
    elif isinstance(item, (list, tuple)) and any(hasattr(value, "shape") for value in item):
        yield from _entries(dict(enumerate(item)), path)
    else:
        yield path, item


def _checkpoint(path: str) -> bool:
    import reprlib

    import numpy as np

    from paddleshim.framework.io import load

    entries = dict(_entries(load(path, return_numpy=True), ""))
    arrays = {name: item for name, item in entries.items() if isinstance(item, np.ndarray)}
    shown = {
        name: f"{'bfloat16' if item.dtype == np.uint16 else item.dtype}{list(item.shape)}"
        if name in arrays
        else reprlib.repr(item)
        for name, item in entries.items()
    }
    print(f"checkpoint: {path} ({_totals(list(arrays.values()))})")
    _section("contents", shown)
    return True


def main(argv: Sequence[str]) -> int:
    """Run the command, and return its exit status."""
    path = _parser().parse_args(argv).model
    is_checkpoint = os.path.isfile(path) and not path.endswith((*_PROGRAMS, ".pdiparams"))
    try:
        return 0 if (_checkpoint if is_checkpoint else _model)(path) else 1
    except (ValueError, OSError, NotImplementedError) as error:
        print(f"paddleshim inspect: {error}", file=sys.stderr)
        return 1
