"""`N.metadata`: a pickle that says which block of which tensor each file of a checkpoint has."""

from __future__ import annotations

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paddleshim._formats.atomic import replacing

_PADDLE_MODULE = "paddle.distributed.flex_checkpoint.dcp.metadata"


@dataclass(frozen=True)
class LocalTensorMetadata:
    """A block of a tensor."""

    global_offset: tuple[int, ...]
    local_shape: tuple[int, ...]
    dtype: str = "float32"
    global_shape: tuple[int, ...] | None = None
    is_flattened: bool = False
    flattened_range: Any = None


@dataclass(frozen=True)
class LocalTensorIndex:
    """The name of a block."""

    tensor_key: str
    global_offset: tuple[int, ...]
    is_flattened: bool = False
    flattened_range: Any = None
    replica_id: int | None = None
    local_shape: tuple[int, ...] | None = None


@dataclass
class Metadata:
    """Each tensor's blocks, each block's file, and each tensor's path in the nested state."""

    state_dict_metadata: dict[str, list[LocalTensorMetadata]]
    storage_metadata: dict[LocalTensorIndex, str]
    flat_mapping: dict[str, tuple[str, ...]]


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        known = {kind.__name__: kind for kind in (LocalTensorMetadata, LocalTensorIndex, Metadata)}
        if not module.startswith("paddle.distributed.") or name not in known:
            raise pickle.UnpicklingError(f"it names {module}.{name}")
        return known[name]


def read(path: Path) -> Metadata:
    """The metadata in a file. Nothing else is unpickled."""
    with path.open("rb") as file:
        try:
            metadata = _Unpickler(file).load()
        except (pickle.UnpicklingError, EOFError) as error:
            raise ValueError(f"{path} is not a checkpoint's metadata: {error}") from None
    if not isinstance(metadata, Metadata):
        raise ValueError(f"{path} is not a checkpoint's metadata")
    return metadata


def write(metadata: Metadata, path: Path) -> None:
    """Write it under Paddle's name for this module, which protocol 2 spells as a line of text."""
    ours, theirs = (f"c{module}\n".encode() for module in (__name__, _PADDLE_MODULE))
    with replacing(path) as file:
        file.write(pickle.dumps(metadata, 2).replace(ours, theirs))
