"""Messages along the edges of a graph, which run from `src_index` to `dst_index`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim._core.aliases import IntLike, TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._kernels import elementwise, graph, shape
from paddleshim._kernels.gather import gather

_MESSAGES: dict[str, Callable[[Any, Any], Any]] = {
    "add": elementwise.add,
    "sub": elementwise.subtract,
    "mul": elementwise.multiply,
    "div": lambda x, y: x / (y + 1e-12),
}


def _message(x: Any, y: Any, message_op: str) -> Any:
    """Combine a row of each for every edge. The axes after the first broadcast."""
    check_choice("message_op", message_op, _MESSAGES)
    if x.shape[0] != y.shape[0] and UNKNOWN not in (x.shape[0], y.shape[0]):
        raise ValueError(f"each edge needs a row of both {describe(x)} and {describe(y)}")
    rank = max(x.ndim, y.ndim, 2)
    x, y = (shape.unsqueeze(t, [1] * (rank - t.ndim)) if t.ndim < rank else t for t in (x, y))
    return _MESSAGES[message_op](x, y)


def _receive(messages: Any, dst_index: Any, nodes: Any, reduce_op: str, out_size: Any) -> Any:
    check_choice("reduce_op", reduce_op, ("sum", "mean", "max", "min"))
    size = 0 if out_size is None else out_size
    return graph.receive_messages(messages, dst_index, nodes, reduce_op.upper(), size)


@public
def send_u_recv(
    x: TensorBase,
    src_index: TensorBase,
    dst_index: TensorBase,
    reduce_op: str = "sum",
    out_size: IntLike | None = None,
    name: str | None = None,
) -> TensorLike:
    """Send rows of `x` along the edges, and reduce what each of `out_size` nodes receives."""
    return _receive(gather(x, src_index), dst_index, x, reduce_op, out_size)


@public
def send_ue_recv(
    x: TensorBase,
    y: TensorBase,
    src_index: TensorBase,
    dst_index: TensorBase,
    message_op: str = "add",
    reduce_op: str = "sum",
    out_size: IntLike | None = None,
    name: str | None = None,
) -> TensorLike:
    """`send_u_recv`, where each message is first combined with its edge's row of `y`."""
    return _receive(
        _message(gather(x, src_index), y, message_op), dst_index, x, reduce_op, out_size
    )


@public
def send_uv(
    x: TensorBase,
    y: TensorBase,
    src_index: TensorBase,
    dst_index: TensorBase,
    message_op: str = "add",
    name: str | None = None,
) -> TensorLike:
    """For each edge, its source's row of `x` combined with its target's row of `y`."""
    return _message(gather(x, src_index), gather(y, dst_index), message_op)


export(globals())
