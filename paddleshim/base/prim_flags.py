"""Paddle's switches for decomposing operators. Decomposing changes no result.

With all of them on, `paddle.grad` under `to_static` keeps its graph, as it does in Paddle.
"""

from __future__ import annotations

from paddleshim.framework.flags import Flags

_FLAGS = Flags()


def _set_prim_forward_enabled(value: bool) -> None:
    _FLAGS["FLAGS_prim_forward"] = value


def _set_prim_backward_enabled(value: bool) -> None:
    _FLAGS["FLAGS_prim_backward"] = value


def _set_prim_all_enabled(value: bool) -> None:
    _FLAGS["FLAGS_prim_forward"] = _FLAGS["FLAGS_prim_backward"] = value


def set_prim_eager_enabled(value: bool) -> None:
    """Paddle needs this for some higher derivatives in eager mode. Here they always work."""


def _is_fwd_prim_enabled() -> bool:
    return _FLAGS["FLAGS_prim_forward"] or _FLAGS["FLAGS_prim_all"]


def _is_bwd_prim_enabled() -> bool:
    return _FLAGS["FLAGS_prim_backward"] or _FLAGS["FLAGS_prim_all"]


def _is_all_prim_enabled() -> bool:
    return _is_fwd_prim_enabled() and _is_bwd_prim_enabled()
