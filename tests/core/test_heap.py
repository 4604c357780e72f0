"""Large parameters are allocated in their own way, which must not show."""

import torch

from paddleshim._core import heap


def test_a_large_tensor_is_zeros_whatever_its_memory_held(monkeypatch):
    empty = torch.empty
    monkeypatch.setattr(torch, "empty", lambda *args, **kwargs: empty(*args, **kwargs).fill_(7))
    zeros = heap.lasting_zeros((2**20 + 1, 4), torch.float64, torch.device("cpu"))
    assert (zeros.shape, zeros.dtype) == ((2**20 + 1, 4), torch.float64)
    assert not zeros.any()
