"""An optimiser's state as views of one buffer, which a trainer can copy out in one go."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch

from paddleshim._core.tensor import Tensor, wrap
from paddleshim.optimizer._state import OptimizerState

#: Each tensor starts at a multiple of this many elements, which is 256 bytes.
_ALIGNMENT = 64
#: The keys of the layout that are not kinds of accumulator.
_MASTERS, _MERGED = range(2)


class FusedState(OptimizerState):
    """After `use_fusion_storage`, a step gathers the float32 state on the parameters' device.

    Each entry of the two `*_meta` has the "start", "end", "name" and "shape" of a tensor.
    """

    _use_fusion_storage = _need_refuse = False
    _buffer: Tensor | None = None
    _version = 0
    _layout: dict[Any, dict[str, Any]] = {}
    merged_model_params: Mapping[str, Any] | None = None

    def use_fusion_storage(self) -> None:
        """Keep the state in `fused_states_buffer` from the next step on."""
        self._use_fusion_storage = self._need_refuse = True

    def need_refuse(self) -> None:
        """Have the next step build the buffer afresh."""
        self._need_refuse = self._use_fusion_storage

    def reset_need_refuse(self) -> None:
        """Take that back."""
        self._need_refuse = False

    def set_merged_model_params(self, merged_model_params: Mapping[str, Any] | None) -> None:
        """Keep these tensors in the buffer too."""
        self.merged_model_params = merged_model_params
        self.need_refuse()

    @property
    def fused_buffer_version(self) -> int:
        """How often the buffer has been built."""
        return self._version

    @property
    def fused_states_buffer(self) -> Tensor | None:
        """The buffer, if there is one."""
        return self._buffer

    @property
    def fused_states_accumulators_meta(self) -> dict[str, Any] | None:
        """Where the accumulators are, by their kind and then by parameter."""
        return {kind: self._layout[kind] for kind in self._layout if isinstance(kind, str)} or None

    @property
    def fused_states_master_weights_meta(self) -> dict[str, Any] | None:
        """Where the master weights are, by parameter."""
        return self._layout.get(_MASTERS)

    @property
    def fused_states_buffer_ipc_meta(self) -> None:
        """None, unless the buffer is on a GPU. Paddle's handle for other processes is refused."""
        if self._buffer is not None and self._buffer._t.is_cuda:
            raise NotImplementedError("share fused_states_buffer by torch.multiprocessing instead")

    def __getstate__(self) -> dict[str, Any]:
        """In a copy each tensor has memory of its own, so the next step gathers them again."""
        return {**vars(self), "_need_refuse": self._use_fusion_storage}

    def _fuse(self, device: torch.device) -> None:
        tables: dict[Any, Any] = {**self._accumulators, _MASTERS: self._master_weights}
        tables[_MERGED] = self.merged_model_params or {}
        members = [
            (kind, key, tensor)
            for kind, table in tables.items()
            for key, tensor in table.items()
            if (tensor._t.dtype, tensor._t.device) == (torch.float32, device)
        ]
        if not self._need_refuse and len(members) == sum(map(len, self._layout.values())):
            return
        sizes = [tensor._t.numel() + -tensor._t.numel() % _ALIGNMENT for *_, tensor in members]
        buffer, start = torch.zeros(sum(sizes), dtype=torch.float32, device=device), 0
        self._layout = {kind: {} for kind in tables}
        for (kind, key, tensor), size in zip(members, sizes, strict=True):
            view = buffer[start : start + tensor._t.numel()].view_as(tensor._t)
            tensor._swap_memory(view.copy_(tensor._t.detach()))
            place = {"start": start, "end": (start := start + size)}
            self._layout[kind][key] = {**place, "name": tensor.name, "shape": tensor.shape}
        self._buffer, self._need_refuse = wrap(buffer), False
        self._version += 1
