"""`paddle.incubate.jit`: marking a function as one that only predicts."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim.amp import auto_cast
from paddleshim.autograd import no_grad
from paddleshim.nn.layer.layers import Layer


def is_inference_mode(function: Any) -> bool:
    """Whether a function, or a layer, has been through `inference`."""
    return hasattr(function.forward if isinstance(function, Layer) else function, "_only_predicts")


def inference(
    function: Any = None,
    cache_static_model: bool = False,
    save_model_dir: str | None = None,
    memory_pool_init_size_mb: int = 1000,
    precision_mode: str = "float32",
    switch_ir_optim: bool = True,
    switch_ir_debug: bool = False,
    enable_cinn: bool = False,
    with_trt: bool = False,
    trt_precision_mode: str = "float32",
    trt_use_static: bool = False,
    collect_shape: bool = False,
    enable_new_ir: bool = False,
    exp_enable_use_cutlass: bool = False,
    delete_pass_lists: Sequence[str] | None = None,
    skip_prune_program: bool = False,
) -> Any:
    """Make a function or a layer run without gradients, in mixed precision if that is asked for.

    It runs eagerly, and no model is saved, so the options of Paddle's engine are hints.
    """
    check_choice("precision_mode", precision_mode, ("float32", "float16", "bfloat16"))

    def decorate(target: Any) -> Any:
        if is_inference_mode(target):
            return target
        if isinstance(target, Layer):
            target.forward = decorate(target.eval().forward)  # type: ignore[method-assign]
            return target

        @functools.wraps(target)
        def predict(*args: Any, **kwargs: Any) -> Any:
            halved = precision_mode != "float32"
            with no_grad(), auto_cast(dtype=precision_mode) if halved else nullcontext():
                return target(*args, **kwargs)

        predict._only_predicts = True  # type: ignore[attr-defined]
        return predict

    return decorate if function is None else decorate(function)


export(globals())
