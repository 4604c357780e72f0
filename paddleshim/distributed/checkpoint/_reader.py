"""Reading any part of a tensor from a folder of blocks, or of Hugging Face's safetensors files."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import safetensors
import torch

from paddleshim._core import convert
from paddleshim._core.dtype import as_torch
from paddleshim._unsupported import require
from paddleshim.distributed.checkpoint import metadata
from paddleshim.distributed.checkpoint.metadata import LocalTensorMetadata
from paddleshim.distributed.checkpoint.utils import _latest
from paddleshim.framework.io import load

Span = tuple[slice, ...]


class Checkpoint:
    """One version of a checkpoint. Its files are opened as they are needed."""

    def __init__(self, path: str, unique_id: int | None, may_be_plain: bool) -> None:
        self.folder, self._opened = Path(path), dict[str, Any]()
        #: The blocks of each tensor, by their offsets, and the file of each.
        self.blocks: dict[str, dict[tuple[int, ...], LocalTensorMetadata]] = {}
        self._files: dict[tuple[str, tuple[int, ...]], str] = {}
        file = self.folder / f"{_latest(self.folder) if unique_id is None else unique_id}.metadata"
        if file.exists():
            self._list_blocks(metadata.read(file))
        elif may_be_plain and (files := sorted(self.folder.glob("*.safetensors"))):
            self._list_whole_tensors([file.name for file in files])
        else:
            raise AssertionError(f"{path} holds no complete checkpoint, or not that version")

    def _list_blocks(self, plan: metadata.Metadata) -> None:
        is_flattened = any(index.is_flattened for index in plan.storage_metadata)
        require(not is_flattened, f"the flattened blocks in {self.folder}: loading them")
        for index, file in plan.storage_metadata.items():
            self._files.setdefault((index.tensor_key, tuple(index.global_offset)), Path(file).name)
        for key, blocks in plan.state_dict_metadata.items():
            self.blocks[key] = {tuple(block.global_offset): block for block in blocks}

    def _list_whole_tensors(self, files: Sequence[str]) -> None:
        for file in files:
            for key in self._open(file).keys():  # noqa: SIM118
                shape = tuple(self._open(file).get_slice(key).get_shape())
                offset = (0,) * len(shape)
                if (other := self._files.setdefault((key, offset), file)) != file:
                    raise ValueError(f"{other} and {file} in {self.folder} both have {key}")
                self.blocks[key] = {offset: LocalTensorMetadata(offset, shape, "", shape)}

    def _open(self, file: str) -> Any:
        if file not in self._opened and file.endswith(".safetensors"):
            try:
                self._opened[file] = safetensors.safe_open(self.folder / file, "pt")
            except safetensors.SafetensorError as error:
                raise ValueError(
                    f"{self.folder / file} is not a safetensors file: {error}"
                ) from None
        elif file not in self._opened:
            self._opened[file] = load(str(self.folder / file), return_numpy=True)
        return self._opened[file]

    def _block(self, key: str, offset: tuple[int, ...]) -> torch.Tensor:
        file = self._open(self._files[key, offset])
        block = convert.view_numpy(file[key]) if isinstance(file, dict) else file.get_tensor(key)
        if block.shape != tuple(self.blocks[key][offset].local_shape):
            raise ValueError(f"a block of {key} does not have the shape in the metadata")
        # Paddle writes bfloat16 through NumPy, where it is uint16.
        return block.view(torch.bfloat16) if block.dtype == torch.uint16 else block

    def shape(self, key: str) -> tuple[int, ...]:
        """That of the whole tensor."""
        blocks = list(self.blocks[key].values())
        ends = (map(sum, zip(b.global_offset, b.local_shape, strict=True)) for b in blocks)
        return tuple(blocks[0].global_shape or map(max, zip(*ends, strict=True)))

    def _overlaps(
        self, key: str, corner: Sequence[int], shape: Sequence[int]
    ) -> Iterator[tuple[Span, torch.Tensor]]:
        for offset, block in self.blocks[key].items():
            here, there = [], []
            axes = zip(corner, shape, offset, block.local_shape, strict=True)
            for own_start, own_size, start, size in axes:
                low = max(own_start, start)
                high = max(low, min(own_start + own_size, start + size))
                here.append(slice(low - own_start, high - own_start))
                there.append(slice(low - start, high - start))
            if all(span.stop > span.start for span in here):
                yield tuple(here), self._block(key, offset)[tuple(there)]

    def pieces(
        self, key: str, corner: Sequence[int], shape: Sequence[int]
    ) -> list[tuple[Span, torch.Tensor]]:
        """The stored elements of a box in a tensor, each piece with its place in the box."""
        pieces = list(self._overlaps(key, corner, shape))
        if sum(piece.numel() for _, piece in pieces) != math.prod(shape):
            raise ValueError(f"the checkpoint's blocks do not make up {key}")
        return pieces

    def whole(self, key: str) -> torch.Tensor:
        """A tensor, which may share the memory that its file is mapped to."""
        if key not in self.blocks:
            raise KeyError(f"the checkpoint has no {key}")
        shape, (offset, first), *others = self.shape(key), *self.blocks[key].items()
        if not others and tuple(first.local_shape) == shape:
            return self._block(key, offset)
        whole = torch.empty(shape, dtype=as_torch(first.dtype), device="cpu")
        for span, piece in self.pieces(key, [0] * len(shape), shape):
            whole[span] = piece
        return whole
