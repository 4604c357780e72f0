"""Merging, reading and storing some rows of a large table: most of the time of a sparse step.

On the CPU, torch sorts without vector instructions and stores rows one element at a time. NumPy
works on the same memory, up to five times as fast.
"""

from __future__ import annotations

import numpy as np
import torch


def _is_plain(x: torch.Tensor) -> bool:
    """Whether it has numbers that NumPy can be lent, and that nothing differentiates."""
    fits = type(x) is torch.Tensor and x.is_cpu and x.dtype in (torch.float32, torch.float64)
    return fits and not x.requires_grad and x.ndim == 2 and x.numel() > 0


def merged(grad: torch.Tensor) -> torch.Tensor:
    """`grad.coalesce()`: a sparse gradient with its rows in order, and each only once."""
    if grad.is_coalesced() or grad.sparse_dim() != 1 or not _is_plain(grad):
        return grad.coalesce()
    ids, values = grad._indices()[0].numpy(), grad._values().contiguous()
    # Each id takes its position along in its low bits. That is quicker than a stable `argsort`.
    bits = len(ids).bit_length()
    keys = np.sort(ids << bits | np.arange(len(ids)))
    ids, order = keys >> bits, keys & (1 << bits) - 1
    starts = np.flatnonzero(np.diff(ids, prepend=-1))
    sums = torch.embedding_bag(values, torch.from_numpy(order), torch.from_numpy(starts))[0]
    rows = torch.from_numpy(ids[None, starts])
    return torch.sparse_coo_tensor(
        rows, sums, grad.shape, device="cpu", is_coalesced=True, check_invariants=False
    )


def read(table: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """`table[rows]`."""
    if _is_plain(table) and table.is_contiguous():
        return torch.from_numpy(table.numpy().take(rows.numpy(), 0))
    return table.index_select(0, rows)


def store_(table: torch.Tensor, rows: torch.Tensor, values: torch.Tensor) -> None:
    """`table[rows] = values`, where both have the same dtype."""
    if _is_plain(table) and table.is_contiguous():
        row = np.dtype((np.void, table[0].nbytes))
        table.numpy().view(row).put(rows.numpy(), values.contiguous().numpy().view(row))
    else:
        table.index_copy_(0, rows, values)
