"""Pooling within boxes. Unless counts are given, the boxes' LoD says which image each is in."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._kernels import regions, scan, shape, smooth_regions


def _counts(counts: TensorLike | None, offsets: TensorLike | None) -> TensorLike | None:
    """The number of boxes in each image. Release 1.8 took their offsets instead."""
    return counts if offsets is None else scan.diff(shape.reshape(offsets, [-1]))


@public
def roi_pool(
    input: TensorLike,
    rois: TensorLike,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
    rois_num: TensorLike | None = None,
    name: str | None = None,
    rois_lod: TensorLike | None = None,
) -> TensorLike:
    """The maximum in each bin of each region."""
    bins = pooled_height, pooled_width
    return regions.roi_pool(input, rois, _counts(rois_num, rois_lod), *bins, spatial_scale)


@public
def roi_align(
    input: TensorLike,
    rois: TensorLike,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    rois_num: TensorLike | None = None,
    name: str | None = None,
    rois_lod: TensorLike | None = None,
) -> TensorLike:
    """`paddle.vision.ops.roi_align` with `aligned=False`."""
    options = pooled_height, pooled_width, spatial_scale, sampling_ratio, False
    return regions.roi_align(input, rois, _counts(rois_num, rois_lod), *options)


def psroi_pool(
    input: TensorLike,
    rois: TensorLike,
    output_channels: int,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    name: str | None = None,
) -> TensorLike:
    """See `paddle.vision.ops.psroi_pool`."""
    bins = pooled_height, pooled_width
    return regions.psroi_pool(input, rois, None, *bins, output_channels, spatial_scale)


def prroi_pool(
    input: TensorLike,
    rois: TensorLike,
    spatial_scale: float = 1.0,
    pooled_height: int = 1,
    pooled_width: int = 1,
    batch_roi_nums: TensorLike | None = None,
    name: str | None = None,
) -> TensorLike:
    """Precise pooling: the exact mean over each bin of the image, bilinearly interpolated."""
    bins = pooled_height, pooled_width
    return smooth_regions.legacy_prroi_pool(input, rois, batch_roi_nums, *bins, spatial_scale)


def deformable_roi_pooling(
    input: TensorLike,
    rois: TensorLike,
    trans: TensorLike,
    no_trans: bool = False,
    spatial_scale: float = 1.0,
    group_size: Sequence[int] = (1, 1),
    pooled_height: int = 1,
    pooled_width: int = 1,
    part_size: Sequence[int] | None = None,
    sample_per_part: int = 1,
    trans_std: float = 0.1,
    position_sensitive: bool = False,
    name: str | None = None,
) -> TensorLike:
    """The mean of some samples in each bin of each region, after `trans` has moved the bins."""
    bins = [pooled_height, pooled_width]
    channels = input.shape[1] // (pooled_height * pooled_width if position_sensitive else 1)
    layout = channels, list(group_size), *bins, list(part_size or bins)
    options = no_trans, spatial_scale, *layout, sample_per_part, trans_std
    return smooth_regions.legacy_deformable_psroi_pooling(input, rois, trans, *options)[1]


export(globals())
