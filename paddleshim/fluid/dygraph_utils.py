"""`paddle.fluid.dygraph_utils`: the last steps of hand-written eager layers."""

from __future__ import annotations

from paddleshim._core.aliases import TensorLike
from paddleshim._core.tensor import TensorBase
from paddleshim.base.framework import dygraph_only
from paddleshim.fluid.layers.arithmetic import elementwise_add
from paddleshim.static.nn.building import activate


@dygraph_only
def _append_activation_in_dygraph(
    input: TensorBase,
    act: str | None = None,
    use_cudnn: bool | None = None,
    use_mkldnn: bool | None = None,
) -> TensorLike:
    return activate(input, act)


@dygraph_only
def _append_bias_in_dygraph(
    input: TensorBase, bias: TensorBase | None = None, axis: int = 1
) -> TensorLike:
    return input if bias is None else elementwise_add(input, bias, axis)
