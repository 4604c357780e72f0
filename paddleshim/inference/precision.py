"""Converting a saved model to mixed precision."""

from __future__ import annotations

import os
from collections.abc import Collection

from paddleshim._core.autocast import Policy
from paddleshim._core.namespace import export
from paddleshim._formats import model, model_files
from paddleshim._formats.atomic import write_together
from paddleshim._ir.scope import Scope, private_scope
from paddleshim._passes.mixed_precision import narrow_model
from paddleshim.inference.config import HALVES, Config, PlaceType, PrecisionType


def convert_to_mixed_precision(
    model_file: str,
    params_file: str,
    mixed_model_file: str,
    mixed_params_file: str,
    mixed_precision: PrecisionType,
    backend: PlaceType,
    keep_io_types: bool = True,
    black_list: Collection[str] = frozenset(),
    **kwargs: Collection[str],
) -> None:
    """Write a copy of a model that computes in half precision, by the lists of `amp`'s level O2.

    The operators in `black_list` stay in float32, and so do the inputs and outputs. Those in
    the keyword `white_list` do not.
    """
    white_list = kwargs.pop("white_list", ())
    if kwargs:
        raise TypeError(f"convert_to_mixed_precision() has no option {', '.join(kwargs)}")
    if mixed_precision not in HALVES:
        raise ValueError(f"mixed_precision must be Half or Bfloat16, not {mixed_precision!r}")
    if backend not in (PlaceType.GPU, PlaceType.CPU) or not keep_io_types:
        raise NotImplementedError("only keep_io_types=True, for a GPU or the CPU, is supported")
    half = HALVES[mixed_precision]
    with private_scope(Scope()):
        program = Config(model_file, params_file)._load()
        narrow_model(program, Policy(half, "O2", True, white_list, black_list))
        block = program.global_block()
        feeds = [block.vars[name] for name in program.feed_names]
        fetches = [block.vars[name] for name in program.fetch_names]
        files = model_files.contents("model", model.for_inference(program, feeds, fetches))
        (name, encoded), *parameters = reversed(files.items())
        stem, suffix = os.path.splitext(mixed_model_file)
        if suffix != os.path.splitext(name)[1]:
            raise ValueError(f"mixed_model_file must end in {os.path.splitext(name)[1]}")
        target = mixed_params_file or f"{stem}.pdiparams"
        state = {target: parameters[0][1]} if parameters else {}
        write_together({**state, mixed_model_file: encoded})


export(globals())
