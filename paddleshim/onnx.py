"""`paddle.onnx`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from paddleshim._core import errors, namespace
from paddleshim._unsupported import check_options
from paddleshim.interop.exporting import OLDEST_OPSET, export_program
from paddleshim.jit.recording import owner_of, record
from paddleshim.nn.layer.layers import Layer
from paddleshim.static import io

_DEFAULT_OPSET = 9


def export(
    layer: Any,
    path: Any,
    input_spec: Sequence[Any] | None = None,
    opset_version: int = _DEFAULT_OPSET,
    **configs: Any,
) -> None:
    """Write what `jit.save` would record to `path.onnx`, with operator set 18 or a later one."""
    # The result is always checked, and the operator set always raised to one that can be written.
    hints = "enable_onnx_checker auto_update_opset verbose"
    check_options("onnx.export", configs, "output_spec input_names_after_prune with_hook", hints)
    if not callable(layer):
        raise TypeError(f"onnx.export takes a Layer or a function, not {type(layer).__name__}")
    if not os.path.basename(prefix := io._check_prefix(path)):
        raise ValueError(f"the path must end in the start of a file name, but is {prefix!r}")
    if opset_version != _DEFAULT_OPSET and opset_version < OLDEST_OPSET:
        errors.warn(f"operator set {OLDEST_OPSET} is written, since {opset_version} is too old")
    owner = owner_of(layer)
    function = owner.forward if owner is not None and isinstance(layer, Layer) else layer
    program = record(function, owner, input_spec, configs)
    export_program(program, f"{prefix}.onnx", opset=max(opset_version, OLDEST_OPSET))


namespace.export(globals())
