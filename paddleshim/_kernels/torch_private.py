"""The private torch names that paddleshim relies on. No other module spells them.

The `foreach` functions take lists of tensors, and launch one kernel for a whole list on a GPU.
The `fused` ones read memory directly: their tensors must be contiguous, and of matching sizes.
"""

import torch

foreach_abs = torch._foreach_abs
foreach_add = torch._foreach_add
foreach_add_ = torch._foreach_add_
foreach_addcdiv_ = torch._foreach_addcdiv_
foreach_addcmul = torch._foreach_addcmul
foreach_addcmul_ = torch._foreach_addcmul_
foreach_clamp_max_ = torch._foreach_clamp_max_
foreach_clamp_min = torch._foreach_clamp_min
foreach_copy_ = torch._foreach_copy_
foreach_div_ = torch._foreach_div_
foreach_lerp_ = torch._foreach_lerp_
foreach_maximum_ = torch._foreach_maximum_
foreach_mul = torch._foreach_mul
foreach_mul_ = torch._foreach_mul_
foreach_norm = torch._foreach_norm
foreach_sign = torch._foreach_sign
foreach_sqrt = torch._foreach_sqrt
foreach_sqrt_ = torch._foreach_sqrt_
foreach_zero_ = torch._foreach_zero_

fused_adamw_ = torch._fused_adamw_
fused_sgd_ = torch._fused_sgd_

unscale_and_check_ = torch._amp_foreach_non_finite_check_and_unscale_

#: A context in which operators do not see the `torch.func` transforms that are on.
outside_transforms = torch._C._DisableFuncTorch

transforms_active = torch._C._are_functorch_transforms_active


def forward_mode_active() -> bool:
    """Whether a level of dual numbers is open."""
    return torch.autograd.forward_ad._current_level >= 0
