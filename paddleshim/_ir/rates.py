"""Learning rates: state in the scope, which an optimiser in Python also has a say in."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable

import torch

from paddleshim._core.versions import release
from paddleshim._ir.scope import Scope, ScopeVariable


class Rate:
    """Keeps a scope's learning rate up to date before each run.

    `read` gives the optimiser's rate, and a stamp that changes whenever that is set anew, or None
    if it follows a schedule. Until then the scope keeps a rate that was loaded or set by hand.
    """

    def __init__(self, read: Callable[[], tuple[float, Hashable]], dtype: torch.dtype) -> None:
        self._read, self._dtype = read, dtype
        self.shape = [] if release.zero_dim else [1]
        self.initial, self._first_stamp = read()
        self._stamps: weakref.WeakKeyDictionary[ScopeVariable, Hashable] = (
            weakref.WeakKeyDictionary()
        )

    def _tensor(self, rate: float) -> torch.Tensor:
        return torch.full(self.shape, rate, dtype=self._dtype, device="cpu")

    def refresh(self, scope: Scope, name: str) -> None:
        """Give the scope the optimiser's rate, unless what it holds is the more recent."""
        slot = scope.find_var(name) or scope.var(name)
        (rate, stamp), held = self._read(), slot.get_tensor()._held
        if held is not None and held.ndim != len(self.shape):  # releases differ on scalars
            held = slot.get_tensor()._held = held.reshape(self.shape)
        is_new = stamp is None or stamp != self._stamps.get(slot, self._first_stamp)
        # Running the startup program again must not undo `set_lr`.
        was_set = stamp != self._first_stamp
        if held is None or is_new or (was_set and held.cpu() == self._tensor(self.initial)):
            slot.get_tensor()._held, self._stamps[slot] = self._tensor(rate), stamp
