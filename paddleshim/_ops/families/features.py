"""Rarer layers, which compare, rearrange, filter or mark feature maps."""

from __future__ import annotations

from typing import Any

from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import builds, k, size_of, sizes_of
from paddleshim._ops.schema import define, long
from paddleshim._unsupported import require

define("legacy_fsp:fsp", "x y")
define("legacy_spp:spp", "x", pyramid_height=1, pooling_type="max")
define("legacy_space_to_depth:space_to_depth", "x", blocksize=long(2))
define("legacy_conv_shift:conv_shift", "x y")
define("legacy_pad_constant_like:pad_constant_like", "x y", pad_value=0.0)
define("legacy_similarity_focus:similarity_focus=greedy_focus", "x", axis=1, indexes=[])
define("add_position_encoding=position_encoded", "x", alpha=1.0, beta=1.0)
define("legacy_bilateral_slice:bilateral_slice", "x grid guide", has_offset=False)
define("tree_conv", "nodes_vector=nodes edge_set=edges filter", max_depth=2)
define(
    "correlation",
    "input1 input2 -> out:Output",
    pad_size=0,
    kernel_size=1,
    max_displacement=0,
    stride1=1,
    stride2=1,
    corr_type_multiply=1,
)


@builds("legacy_fsp")
def _flow_matrix(x: TensorBase, y: TensorBase) -> Any:
    """The mean product, over the pixels, of each channel of `x` with each of `y`."""
    x, y = k.flatten(x, 2), k.flatten(y, 2)
    return k.divide(k.matmul(x, y, transpose_y=True), k.cast(size_of(x, 2), x._spec.dtype))


@builds("legacy_spp")
def _pyramid_pool(x: TensorBase, pyramid_height: int, pooling_type: str) -> Any:
    """Pool into 1, 4, 16 ... equal windows, padded as far as they need, and join the results."""
    sizes, levels = x._spec.shape[2:], []
    require(UNKNOWN not in sizes, "pyramid pooling of images whose size is unknown")
    for bins in (2**level for level in range(pyramid_height)):
        window = [-(-size // bins) for size in sizes]
        margins = [(n * bins - size + 1) // 2 for n, size in zip(window, sizes, strict=True)]
        how = False, True, "NCHW", pooling_type, False, False, "EXPLICIT"
        pooled = k.pool2d(x, window, window, margins, *how)
        levels.append(k.flatten(k.slice(pooled, [2, 3], [0, 0], [bins, bins]), 1))
    return k.concat(levels, 1)


@builds("legacy_space_to_depth")
def _space_to_depth(x: TensorBase, blocksize: int) -> Any:
    """Darknet's `reorg`: it spreads channels into space, then reads that in the deeper shape."""
    batch, _, height, width = sizes_of(x)
    blocks = k.reshape(x, [batch, blocksize, blocksize, -1, height, width])
    channels = x._spec.shape[1]
    depth = -1 if channels == UNKNOWN else channels * blocksize**2
    return k.reshape(
        k.transpose(blocks, [0, 3, 4, 1, 5, 2]),
        [batch, depth, height // blocksize, width // blocksize],
    )


@builds("legacy_conv_shift")
def _circular_convolution(x: TensorBase, y: TensorBase) -> Any:
    width = y._spec.shape[1]
    if width % 2 == 0 or width == UNKNOWN:
        raise ValueError(f"(InvalidArgument) the filter's width must be odd, but it is {width}")
    taps = enumerate(k.split(y, width, 1))
    return k.add_n([k.multiply(k.roll(x, width // 2 - at, 1), tap) for at, tap in taps])


@builds("legacy_pad_constant_like")
def _pad_like(x: TensorBase, y: TensorBase, pad_value: float) -> Any:
    corner = tuple(slice(size) for size in sizes_of(y))
    return k.setitem(k.full_like(x, pad_value, y._spec.dtype), corner, y)


@builds("legacy_bilateral_slice")
def _bilateral_slice(x: TensorBase, grid: TensorBase, guide: TensorBase, has_offset: bool) -> Any:
    """Map each pixel by the matrix that the grid holds at its place, as deep as `guide` says."""
    batch, _, height, width = sizes_of(x)
    identity = k.expand(k.eye(2, 3, x._spec.dtype), [batch, 2, 3])
    plane = k.affine_grid(identity, [batch, 1, height, width], False)
    points = k.concat([plane, k.unsqueeze(k.scale(guide, 2.0, -1.0), -1)], -1)
    terms = k.grid_sample(grid, k.unsqueeze(points, 1), "bilinear", "border", False)
    x = k.concat([x, k.unsqueeze(k.full_like(guide, 1), 1)], 1) if has_offset else x
    matrices = k.reshape(terms, [batch, -1, sizes_of(x)[1], height, width])
    return k.sum(k.multiply(matrices, k.unsqueeze(x, 1)), 2)
