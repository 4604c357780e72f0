"""The private torch names that paddleshim relies on. No other module spells them.

The `foreach` functions take lists of tensors, and launch one kernel for a whole list on a GPU.
The `fused` ones read memory directly: their tensors must be contiguous, and of matching sizes.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

_torch: Any = torch  # its stubs take only lists and tuples, where kernels have sequences

batch_norm_with_statistics = _torch._batch_norm_impl_index
foreach_abs = _torch._foreach_abs
foreach_add = _torch._foreach_add
foreach_add_ = _torch._foreach_add_
foreach_addcdiv_ = _torch._foreach_addcdiv_
foreach_addcmul = _torch._foreach_addcmul
foreach_addcmul_ = _torch._foreach_addcmul_
foreach_clamp_max_ = _torch._foreach_clamp_max_
foreach_clamp_min = _torch._foreach_clamp_min
foreach_copy_ = _torch._foreach_copy_
foreach_div_ = _torch._foreach_div_
foreach_lerp_ = _torch._foreach_lerp_
foreach_maximum_ = _torch._foreach_maximum_
foreach_mul = _torch._foreach_mul
foreach_mul_ = _torch._foreach_mul_
foreach_norm = _torch._foreach_norm
foreach_sign = _torch._foreach_sign
foreach_sqrt = _torch._foreach_sqrt
foreach_sqrt_ = _torch._foreach_sqrt_

fused_adamw_ = _torch._fused_adamw_
fused_sgd_ = _torch._fused_sgd_

unscale_and_check_ = _torch._amp_foreach_non_finite_check_and_unscale_

#: A new result in another shape, which autograd does not count as a view.
unsafe_view = _torch.ops.aten._unsafe_view.default

#: The gradient of a softmax, from that of its result, the result, the axis and the input's dtype.
softmax_backward = _torch._softmax_backward_data

#: A context in which operators do not see the `torch.func` transforms that are on.
outside_transforms = _torch._C._DisableFuncTorch

transforms_active = _torch._C._are_functorch_transforms_active

#: Whether it is several gradients at once, as under `is_grads_batched`.
is_batched_gradient = _torch._C._functorch.is_legacy_batchedtensor


@contextmanager
def plain_tensors() -> Iterator[None]:
    """Within it, new tensors are fit to keep, whatever is being traced or transformed."""
    with outside_transforms(), _disable_current_modes(), torch.inference_mode(False):
        yield


def forward_mode_active() -> bool:
    """Whether a level of dual numbers is open."""
    return torch.autograd.forward_ad._current_level >= 0


def after_backward(callback: Callable[[], None]) -> None:
    """From a gradient hook: have `callback` called when this backward pass ends."""
    torch.autograd.Variable._execution_engine.queue_callback(callback)


def is_held(tensor: torch.Tensor) -> bool:
    """Whether a view or a recorded step refers to this very tensor."""
    leaf = tensor.requires_grad and tensor.is_leaf
    accumulators = [torch.autograd.graph.get_gradient_edge(tensor)] if leaf else []
    return bool(tensor._use_count() > 1 + len(accumulators))  # type: ignore[attr-defined]


def move_hooks(old: Any, new: Any) -> None:
    """Move the gradient hooks of one leaf to another. Their handles stay valid."""
    for name in ("_backward_hooks", "_post_accumulate_grad_hooks"):
        if hooks := getattr(old, name):
            setattr(old, name, type(hooks)())
            setattr(new, name, hooks)


def in_backward() -> bool:
    """Whether a backward pass called this code."""
    return bool(_torch._C._current_graph_task_id() != -1)


def wanted_gradients(ctx: Any) -> list[bool]:
    """In a Function's backward: which tensor operands' gradients this pass goes on to use."""

    def is_used(node: Any) -> bool:
        try:
            return node is not None and _torch._C._will_engine_execute_node(node)
        except RuntimeError:  # the answer for a leaf whose gradient `autograd.grad` returns
            return True

    return [is_used(node) for node, _ in ctx.next_functions]


#: `torch.nn.functional.mse_loss`, without the checks that take longer than a small loss does.
#: The third argument is the reduction, and 1 is the mean.
squared_error: Callable[..., torch.Tensor] = torch._C._nn.mse_loss


def constant_floats() -> Any:
    """A context in which Dynamo traces again when a float changes, as it does for a string."""
    return _torch._dynamo.config.patch(specialize_float=True)


def inductor(graph: Any, examples: Any, options: dict[str, Any]) -> Callable[..., Any]:
    """A graph that Dynamo traced, compiled."""
    from torch._inductor.compile_fx import compile_fx

    return compile_fx(graph, examples, config_patches=options)  # type: ignore[return-value]


def is_backend_failure(error: Exception) -> bool:
    """Whether `torch.compile` raised this after it had traced a graph."""
    return isinstance(error, _torch._dynamo.exc.BackendCompilerFailed)


def inductor_pass(rewrite: Callable[[Any], None], sources: tuple[str, ...]) -> Any:
    """A last rewrite of Inductor's graphs. Its cache holds while the files `sources` do."""
    from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files

    class Pass(CustomGraphPass):
        def __call__(self, graph: Any) -> None:
            rewrite(graph)

        def uuid(self) -> bytes:
            return get_hash_for_files(sources)

    return Pass()


def has_onednn() -> bool:
    """Whether the `onednn` functions below can be used."""
    return torch.backends.mkldnn.is_available() and bool(torch.backends.mkldnn.enabled)


def has_onednn_bfloat16() -> bool:
    """Whether oneDNN can compute in bfloat16 on this processor."""
    return has_onednn() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def onednn_pack(*arguments: Any) -> torch.Tensor:
    """A filter in oneDNN's layout, given the geometry and the size of an input."""
    return _torch.ops.mkldnn._reorder_convolution_weight.default(*arguments)


def onednn_layout(packed: torch.Tensor) -> bytes:
    """What tells the layouts of packed filters apart."""
    return bytes(_torch.ops.mkldnn._get_mkldnn_serialized_md.default(packed).numpy())


def onednn_linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """`x @ weight.T + bias`. It has no gradient."""
    return _torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")


def onednn_conv(*arguments: Any) -> torch.Tensor:
    """A convolution, then an activation."""
    return _torch.ops.mkldnn._convolution_pointwise.default(*arguments)


def onednn_conv_add(*arguments: Any) -> torch.Tensor:
    """A convolution, then an addition, then an activation."""
    return _torch.ops.mkldnn._convolution_pointwise.binary(*arguments)


def default_generators(device: torch.device) -> Sequence[torch.Generator]:
    """The global generator of each device of this kind."""
    if device.type == "cpu":
        return [torch.default_generator]
    if device.type == "mps":
        return [torch.mps._get_default_mps_generator()]
    module = torch.get_device_module(device.type)
    if not module.is_available():
        return []
    module.init()
    return module.default_generators
