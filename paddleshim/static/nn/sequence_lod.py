"""The layers on LoD tensors, whose rows are sequences of any lengths laid end to end."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._ir.variable import Variable
from paddleshim._kernels import elementwise, regrouping, sequences
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn.functional import sequence_mask  # noqa: F401  (Paddle keeps a copy here)
from paddleshim.static.nn.building import Owner, activate


def _rows(x: Any) -> Variable:
    """An operand that is to have a LoD when its program runs."""
    if in_dynamic_mode():
        raise AssertionError("eager tensors have no LoD; call paddle.enable_static() first")
    if not isinstance(x, Variable):
        raise TypeError(f"sequences are given as a Variable, not as {type(x).__name__}")
    return x


def sequence_conv(
    input: TensorLike,
    num_filters: int,
    filter_size: int = 3,
    filter_stride: int = 1,
    padding: bool = True,
    padding_start: int | None = None,
    bias_attr: ParamAttrLike = None,
    param_attr: ParamAttrLike = None,
    act: str | None = None,
    name: str | None = None,
) -> TensorLike:
    """A linear map of a window around each row, or from `padding_start` rows after it.

    As in Paddle, sequences are padded with zeros whatever `padding` says.
    """
    if filter_stride != 1:
        raise ValueError(f"(InvalidArgument) filter_stride must be 1, but is {filter_stride}")
    owner = Owner("sequence_conv", name, _rows(input))
    filter = owner.weight([filter_size * input.shape[1], num_filters], param_attr)
    start = -(filter_size // 2) if padding_start is None else padding_start
    result = sequences.sequence_conv(input, filter, filter_size, start)
    bias = owner.bias([num_filters], bias_attr)
    return activate(result if bias is None else elementwise.add(result, bias), act)


def sequence_softmax(
    input: TensorLike, use_cudnn: bool = False, name: str | None = None
) -> TensorLike:
    """The softmax of each sequence of numbers."""
    return sequences.sequence_softmax(_rows(input))


def sequence_pool(
    input: TensorLike, pool_type: str, is_test: bool = False, pad_value: float = 0.0
) -> TensorLike:
    """The "average", "sum", "sqrt", "max", "last" or "first" of each innermost sequence.

    "sqrt" is the sum over the root of the length. An empty sequence gives `pad_value`.
    """
    pooled = sequences.sequence_pool(_rows(input), pool_type.upper(), pad_value)
    pooled.lod_level = max(_rows(input).lod_level - 1, 0)
    return pooled


def sequence_first_step(input: TensorLike) -> TensorLike:
    """The first row of each innermost sequence."""
    return sequence_pool(input, "first")


def sequence_last_step(input: TensorLike) -> TensorLike:
    """The last row of each innermost sequence."""
    return sequence_pool(input, "last")


def sequence_concat(input: Sequence[TensorLike], name: str | None = None) -> TensorLike:
    """The first sequence of each input end to end, then the second of each, and so on."""
    if not isinstance(input, (list, tuple)):
        raise TypeError(f"input must be a list of Variables, not {type(input).__name__}")
    return regrouping.sequence_concat(list(map(_rows, input)))


def sequence_slice(
    input: TensorLike, offset: TensorLike, length: TensorLike, name: str | None = None
) -> TensorLike:
    """`length[i]` rows of sequence `i`, from its row `offset[i]` on."""
    return regrouping.sequence_slice(_rows(input), offset, length)


def sequence_expand(
    x: TensorLike, y: TensorLike, ref_level: int = -1, name: str | None = None
) -> TensorLike:
    """Each sequence of `x`, or row if it is dense, once for each item of `y`'s at `ref_level`."""
    return regrouping.sequence_expand(_rows(x), _rows(y), ref_level)


def sequence_expand_as(x: TensorLike, y: TensorLike, name: str | None = None) -> TensorLike:
    """Row `i` of `x` in place of each row of sequence `i` of `y`."""
    expanded = regrouping.sequence_expand_as(_rows(x), _rows(y))
    expanded.lod_level = _rows(y).lod_level
    return expanded


def sequence_pad(
    x: TensorLike, pad_value: TensorLike, maxlen: int | None = None, name: str | None = None
) -> tuple[TensorLike, TensorLike]:
    """`[sequences, maxlen, ...]`, padded with one value or one row, and the lengths."""
    return regrouping.sequence_pad(_rows(x), pad_value, -1 if maxlen is None else maxlen)


def sequence_unpad(x: TensorLike, length: TensorLike, name: str | None = None) -> TensorLike:
    """The sequences of these lengths in a padded batch."""
    return regrouping.sequence_unpad(_rows(x), length)


def sequence_reshape(input: TensorLike, new_dim: int) -> TensorLike:
    """The elements of each sequence in rows of another width."""
    return regrouping.sequence_reshape(_rows(input), new_dim)


def sequence_scatter(
    input: TensorLike, index: TensorLike, updates: TensorLike, name: str | None = None
) -> TensorLike:
    """Row `i` of `input`, with sequence `i` of `updates` added at the places in that of `index`."""
    return sequences.sequence_scatter(input, _rows(index), updates)


def sequence_enumerate(
    input: TensorLike, win_size: int, pad_value: int = 0, name: str | None = None
) -> TensorLike:
    """The `win_size` ids from each on, with `pad_value` after the end of its sequence."""
    return sequences.sequence_enumerate(_rows(input), win_size, pad_value)


def sequence_reverse(x: TensorLike, name: str | None = None) -> TensorLike:
    """Each sequence from its last row to its first."""
    return regrouping.sequence_reverse(_rows(x))


export(globals())
