"""The differences between the Paddle releases that paddleshim can stand in for."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace

ENVIRONMENT_VARIABLE = "PADDLESHIM_PADDLE_VERSION"


@dataclass
class Release:
    """What one release does differently from the others."""

    version: str
    #: Reductions and indexing give shape `[]`. Otherwise they give `[1]`.
    zero_dim: bool = True
    #: Tensors of different kinds (float with int) are refused. Otherwise the left one's dtype wins.
    strict_promotion: bool = True
    #: Two floats of different widths give the wider. Otherwise the left one's dtype wins.
    widens_floats: bool = True
    #: The default `min` of `paddle.uniform`.
    uniform_min: float = 0.0
    #: New programs show their operators as PIR does. Otherwise as ProgramDesc does.
    pir: bool = True
    #: A shape may be given as bare integers, as in `zeros(2, 3)`. Otherwise that is a TypeError.
    bare_sizes: bool = True
    #: `divide` of integers gives float32. Otherwise it truncates.
    divides_to_float: bool = True
    #: `//` rounds down. Otherwise towards zero.
    floors_quotients: bool = True
    #: `round` takes halves to the even neighbour. Otherwise away from zero.
    rounds_to_even: bool = True
    #: `cumsum` of integers gives int64. Otherwise their own dtype.
    widens_scans: bool = True
    #: `norm` over two axes is the matrix norm. Otherwise the norm of the elements as one vector.
    matrix_norms: bool = True
    #: `paddle.shape` gives int64. Otherwise int32.
    int64_shapes: bool = True
    #: `assign` keeps float64 arrays and Python floats. Otherwise they become float32.
    assigns_float64: bool = True
    #: `nonzero(as_tuple=True)` and `where(condition)` give vectors. Otherwise columns, `[n, 1]`.
    flat_coordinates: bool = True
    #: `x[1:]` shares memory with `x`. Otherwise it is a copy.
    slices_share: bool = True
    #: `static.program_guard` leaves eager mode on. Otherwise it records, as 1.x code expects.
    guard_keeps_mode: bool = True
    #: Tied extremes share the gradient, and `clip` passes it at a bound. Otherwise `max` gives each
    #: all of it, `maximum` gives it to `y`, and `clip` stops it.
    shares_ties: bool = True
    #: Signals and volumes that are resized to one element sample their middle, unless corners are
    #: aligned. Otherwise they take their first element, as images always do.
    resizes_to_middle: bool = True
    #: A layer norm's saved statistics keep the leading axes of its input. Otherwise they are flat.
    shapes_statistics: bool = True
    #: `int(paddle.float32)` is 10, as PIR numbers it. Otherwise 5, as ProgramDesc does.
    pir_dtype_numbers: bool = True
    #: `astype` to a tensor's own dtype gives the tensor. Otherwise a copy.
    astype_shares: bool = True
    #: `full` with True gives bool, and `clip` of integers by floats gives float32. Otherwise they
    #: give float32 and integers.
    scalars_choose_dtype: bool = True
    #: An array beside an operator is promoted like a tensor. Otherwise it takes the tensor's dtype.
    promotes_arrays: bool = True
    #: In `x[i] = v`, a repeated index gives a gradient to its first value. Otherwise to each.
    writes_once: bool = True
    #: `to_tensor` of a list of tensors takes the dtype that NumPy gives it. Otherwise it is
    #: converted like a list of numbers.
    lists_keep_dtype: bool = True
    #: `cosine_similarity` broadcasts its operands before it takes their norms. Otherwise after.
    broadcasts_cosines: bool = True
    #: `hardshrink` keeps an element that is exactly at its threshold. Otherwise that becomes 0.
    keeps_threshold: bool = True
    #: A saved model fetches its results as they are. Otherwise each passes through a `scale` by 1.
    fetches_directly: bool = True
    #: `paddle.fluid` is part of the release, and its programs expect the NumPy and Python of then.
    has_fluid: bool = False
    #: Programs start in eager mode. Otherwise importing `fluid` switches static mode on.
    starts_eager: bool = True
    #: Python's operators broadcast and promote as NumPy's do. `tensor/operators.py` has the rules
    #: that hold otherwise.
    numpy_operators: bool = True
    #: An eager `backward` adds to the gradients that it reaches. Otherwise it replaces them.
    adds_gradients: bool = True
    #: Adam adds epsilon after its bias correction, and Lamb has such a correction. Otherwise
    #: epsilon comes first, and Lamb has none.
    corrects_bias: bool = True
    #: Adadelta steps before it updates its average of squared steps. Otherwise after.
    steps_first: bool = True
    #: Lookahead's slow weights start after the first step. Otherwise before it.
    looks_ahead_late: bool = True
    #: Ftrl reads its `l2`, and `swish` its `beta`. Otherwise `l1` serves for both, and beta is 1.
    reads_arguments: bool = True
    #: Inclusive average pooling counts what lies in the padded input. Otherwise the whole window.
    clips_windows: bool = True
    #: `leaky_relu` has the slope 1 at zero. Otherwise the slope that it has below.
    rises_at_zero: bool = True
    #: `fluid.layers.gather` and `scatter` have their true gradients. Otherwise the last of a
    #: repeated row wins, unless `overwrite` is off, and rows that are overwritten keep theirs.
    true_row_gradients: bool = True
    #: `fluid`'s `argmax` and `unstack` of a vector, and `rank`, give `[1]`. Otherwise `[]`.
    pads_indices: bool = True
    #: `fc` trusts the declared rank of its input. Otherwise it flattens what it is given.
    trusts_ranks: bool = True
    #: What an eager tensor that was given no name is called, before its number.
    tensor_name: str = "generated_tensor"
    #: Only leaves keep their gradients. Otherwise, within `fluid.dygraph.guard`, all tensors do.
    frees_gradients: bool = True
    #: The argument of `Layer.sublayers` is `include_self`. Otherwise it is `include_sublayers`.
    lists_self: bool = True
    #: `fluid.layers` take the dtypes that their successors take. Otherwise those of a shorter list.
    takes_more_dtypes: bool = True
    #: `to_variable` copies an array. Otherwise it shares the array's memory.
    copies_arrays: bool = True
    #: A dtype prints as `paddle.float32`. Otherwise as `VarType.FP32`.
    names_dtypes: bool = True
    #: `matrix_nms` and `generate_proposals` count each image's boxes, instead of giving offsets.
    counts_boxes: bool = True
    #: Programs hold operators such as `matmul_v2`. Otherwise their forerunners, such as `mul`.
    newer_operators: bool = True


_3_3 = Release("3.3.1")
_2_6 = replace(
    _3_3,
    version="2.6.2",
    strict_promotion=False,
    uniform_min=-1.0,
    pir=False,
    bare_sizes=False,
    divides_to_float=False,
    rounds_to_even=False,
    widens_scans=False,
    matrix_norms=False,
    shares_ties=False,
    resizes_to_middle=False,
    pir_dtype_numbers=False,
    astype_shares=False,
    scalars_choose_dtype=False,
    promotes_arrays=False,
    writes_once=False,
    lists_keep_dtype=False,
    broadcasts_cosines=False,
    keeps_threshold=False,
    fetches_directly=False,
    int64_shapes=False,
    assigns_float64=False,
    flat_coordinates=False,
)
_2_4 = replace(
    _2_6,
    version="2.4.2",
    zero_dim=False,
    shapes_statistics=False,
    widens_floats=False,
    floors_quotients=False,
    slices_share=False,
    guard_keeps_mode=False,
    has_fluid=True,
)
_1_8 = replace(
    _2_4,
    version="1.8.5",
    starts_eager=False,
    numpy_operators=False,
    adds_gradients=False,
    corrects_bias=False,
    steps_first=False,
    looks_ahead_late=False,
    reads_arguments=False,
    clips_windows=False,
    rises_at_zero=False,
    true_row_gradients=False,
    pads_indices=False,
    trusts_ranks=False,
    tensor_name="generated_var",
    frees_gradients=False,
    lists_self=False,
    takes_more_dtypes=False,
    copies_arrays=False,
    names_dtypes=False,
    counts_boxes=False,
    newer_operators=False,
)
RELEASES = {"1.8": _1_8, "2.4": _2_4, "2.6": _2_6, "3.3": _3_3}

#: The release in force. It is updated in place, so it may be imported by name.
release = replace(RELEASES["3.3"])
#: Whether anyone has selected it, as opposed to leaving the default.
is_selected = False
_followers: list[Callable[[], None]] = []


def shorten(version: object) -> str:
    """The key in `RELEASES` of a version such as "2.6" or "2.6.2"."""
    short = ".".join(str(version).split(".")[:2])
    if short not in RELEASES:
        raise ValueError(
            f"the Paddle version must be one of {', '.join(RELEASES)}, not {version!r}"
        )
    return short


def select(version: str) -> None:
    """Behave as this release ("2.6" or "2.6.2") from now on, in the whole process."""
    chosen = RELEASES[shorten(version)]
    global is_selected
    is_selected = True
    vars(release).update(vars(chosen))
    for follower in _followers:
        follower()


def follow(follower: Callable[[], None]) -> None:
    """Call `follower` now, and whenever a release is selected."""
    _followers.append(follower)
    follower()


def hint(version: str, behaviour: str) -> str:
    """A sentence for an error that an older release would not have raised."""
    return f"Paddle {version} {behaviour}; run with --paddle-version {version} for that behaviour."


ZERO_DIM_HINT = hint("2.4", "gave scalars the shape [1]")

try:
    if os.environ.get(ENVIRONMENT_VARIABLE):
        select(os.environ[ENVIRONMENT_VARIABLE])
except ValueError as error:
    raise ValueError(f"{ENVIRONMENT_VARIABLE}: {error}") from None
