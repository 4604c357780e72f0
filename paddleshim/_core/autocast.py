"""Which operators run in half precision, by Paddle's lists."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import torch

from paddleshim._core.arguments import Kind, leaves, map_tree
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import Kernel, cast
from paddleshim._core.place import current_device
from paddleshim._core.tensor import TensorBase

HALVES = {"float16": torch.float16, "bfloat16": torch.bfloat16}
LEVELS = ("O0", "OD", "O1", "O2")
CASTABLE = (torch.float32, torch.float16, torch.bfloat16)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: Fast and safe in half precision.
WHITE = _names("conv2d einsum flash_attn linear_v2 matmul matmul_v2 max_pool2d_with_index mul")
#: Kept in float32 at every level, for their gradients' sake.
ALWAYS_BLACK = _names(
    """bicubic_interp_v2 bilinear_interp_v2 linear_interp_v2 nearest_interp_v2 trilinear_interp_v2
    lookup_table lookup_table_v2 scatter"""
)
#: Kept in float32 at level O1, because they overflow or lose precision.
BLACK = ALWAYS_BLACK | _names(
    """acos asin atanh cosh sinh tan exp expm1 log log2 log10 erfinv pow square reciprocal rsqrt
    cumsum cumprod mean reduce_mean reduce_sum reduce_prod dist frobenius_norm pnorm renorm
    softmax softmin log_softmax softplus tanh_shrink group_norm layer_norm
    cross_entropy softmax_with_cross_entropy sigmoid_cross_entropy_with_logits margin_cross_entropy
    hsigmoid_loss huber_loss log_loss nll_loss triplet_margin_loss"""
)

#: The lists go by the operators' names from before PIR. These are the others that a kernel has.
_LIST_NAMES = {
    "add": "elementwise_add",
    "subtract": "elementwise_sub",
    "multiply": "elementwise_mul",
    "divide": "elementwise_div",
    "maximum": "elementwise_max",
    "minimum": "elementwise_min",
    "matmul": "matmul_v2",
    "linear": "linear_v2 matmul_v2 matmul",
    "scaled_dot_product_attention": "flash_attn",
    "attention_with_weights": "matmul_v2 matmul",
    "flash_attn_unpadded": "flash_attn",
    "embedding": "lookup_table_v2 lookup_table",
    "reshape": "reshape2",
    "transpose": "transpose2",
    "sum": "reduce_sum",
    "mean": "reduce_mean",
    "prod": "reduce_prod",
    "max": "reduce_max",
    "min": "reduce_min",
    "p_norm": "pnorm",
    "cross_entropy": "softmax_with_cross_entropy",
    "cross_entropy_with_softmax": "softmax_with_cross_entropy",
    "binary_cross_entropy_with_logits": "sigmoid_cross_entropy_with_logits",
    "smooth_l1_loss": "huber_loss",
}
#: One kernel here, as each loss is, but several operators in Paddle, the last of them a reduction.
_REDUCING = _names(
    """binary_cross_entropy square_error_cost kl_div cosine_similarity pairwise_distance normalize
    var std logsumexp nansum nanmean"""
)
#: Torch has no half-precision form of these.
_FLOAT32_ONLY = _names(
    """cholesky cholesky_solve det slogdet eig eigh eigvals eigvalsh inverse lstsq lu matrix_rank
    pinv qr solve svd svdvals triangular_solve cdist quantile ctc_loss rnnt_loss
    fft_c2c fft_r2c fft_c2r"""
)
#: They copy or write what they are given, whatever its dtype.
_UNTOUCHED = _names("cast assign share_data full_like setitem array_write print py_func")
#: Their parameters and statistics stay in float32.
_FIRST_OPERAND_ONLY = _names("batch_norm sync_batch_norm layer_norm instance_norm")
_OPERANDS = (Kind.TENSOR, Kind.TENSORS, Kind.OPERAND)


def accelerated() -> bool:
    """Whether eager mode can use mixed precision. In Paddle it has no effect on the CPU."""
    return current_device().type != "cpu"


def half_dtype(dtype: Any) -> torch.dtype:
    """The torch dtype for "float16" or "bfloat16", or for Paddle's dtypes of those names."""
    name = str(dtype).lower().removeprefix("paddle.")
    check_choice("dtype", name, HALVES)
    return HALVES[name]


def spellings(name: str) -> set[str]:
    """The names by which a list may mean a kernel."""
    if name.endswith("_interp"):
        return {name, f"{name}_v2"}
    reducing = name in _REDUCING or name.endswith("_loss")
    return {name, *_LIST_NAMES.get(name, "reduce_mean" if reducing else "").split()}


@dataclass
class Policy:
    """One setting of mixed precision. Called as `mode.autocast`, it casts a kernel's operands."""

    dtype: torch.dtype
    level: str
    #: At O2, an operator on no list still runs in float32 if it has a float32 operand.
    promote: bool = True
    #: The user's lists, which overrule Paddle's.
    white: Collection[str] = ()
    black: Collection[str] = ()

    def __post_init__(self) -> None:
        check_choice("level", self.level, LEVELS)
        if both := set(self.white) & set(self.black):
            raise ValueError(f"{sorted(both)} cannot be in the custom white and black lists both")
        self._rules: dict[Kernel, tuple[list[int], torch.dtype | None]] = {}

    def _listed(self, name: str) -> torch.dtype | None:
        """The dtype that a kernel runs in, or None if that follows from its operands."""
        black = BLACK if self.level == "O1" else ALWAYS_BLACK
        for names, dtype in (
            (_FLOAT32_ONLY, torch.float32),
            (self.black, torch.float32),
            (self.white, self.dtype),
            (WHITE, self.dtype),
            (black, torch.float32),
        ):
            if not spellings(name).isdisjoint(names):
                return dtype
        if self.level == "OD":
            return torch.float32
        return self.dtype if self.level == "O2" and not self.promote else None

    def positions(self, kernel: Kernel) -> list[int]:
        """Which of a kernel's arguments may be cast. A mask may not: -1e9 overflows float16."""
        if kernel not in self._rules:
            name = kernel.name
            found = [
                at
                for at, parameter in enumerate(kernel.parameters)
                if parameter.kind in _OPERANDS and parameter.name not in (*kernel.writes, "mask")
            ]
            if name in _UNTOUCHED or name.endswith(("_", "_inplace")):
                found = []
            self._rules[kernel] = (
                found[: 1 if name in _FIRST_OPERAND_ONLY else None],
                self._listed(name),
            )
        return self._rules[kernel][0]

    def target(self, kernel: Kernel, dtypes: Iterable[torch.dtype]) -> torch.dtype:
        """The dtype to run in, given those of the operands at the kernel's `positions`."""
        return self._rules[kernel][1] or (torch.float32 if torch.float32 in dtypes else self.dtype)

    def __call__(self, kernel: Kernel, arguments: list[Any]) -> list[Any]:
        positions = self.positions(kernel)
        operands = leaves([arguments[at] for at in positions], TensorBase)
        dtypes = {operand._spec.dtype for operand in operands}.intersection(CASTABLE)
        dtype = self.target(kernel, dtypes)
        if dtypes <= {dtype}:
            return arguments
        dtypes.discard(dtype)

        def convert(tensor: TensorBase) -> TensorBase:
            return cast(tensor, dtype) if tensor._spec.dtype in dtypes else tensor

        return [
            map_tree(convert, argument, TensorBase) if at in positions else argument
            for at, argument in enumerate(arguments)
        ]
