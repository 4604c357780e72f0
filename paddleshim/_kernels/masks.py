"""Mask R-CNN's targets: the outline of each object, drawn inside its proposal."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from paddleshim._core.kernel import kernel
from paddleshim._core.lod import lod_of
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.box_sampling import for_each_image, joined
from paddleshim._kernels.boxes import pixel_overlaps

#: As in COCO's tools, an outline is traced on a grid that is this many times finer than the mask.
_FINER = 5


def _nearest(x: NDArray[Any]) -> NDArray[np.int64]:
    return np.trunc(x + np.copysign(0.5, x)).astype(np.int64)


def _traced(start: NDArray[np.int64], end: NDArray[np.int64]) -> NDArray[np.int64]:
    """The grid points of an edge, which are the same in either direction."""
    longer = int(abs(end - start).argmax())
    if start[longer] > end[longer]:
        return _traced(end, start)[::-1]
    length = end[longer] - start[longer]
    return _nearest(start + (end - start) / max(length, 1) * np.arange(length + 1)[:, None])


def _filled(corners: NDArray[Any], size: int) -> NDArray[np.bool_]:
    """The pixels inside a polygon: going down a column, each crossing of the outline toggles."""
    fine = _nearest(corners.astype(np.float64) * _FINER)
    points = np.concatenate(list(map(_traced, fine, np.roll(fine, -1, 0))))
    steps = np.minimum(points[:-1], points[1:])[points[:-1, 0] != points[1:, 0]]
    columns, rows = ((steps + 0.5) / _FINER - 0.5).T
    crosses = (columns % 1 == 0) & (columns >= 0) & (columns < size)
    places = (columns * size + np.ceil(rows.clip(0, size)))[crosses].astype(np.int64)
    toggles = np.bincount(places, minlength=size * size)[: size * size]
    return toggles.cumsum().reshape(size, size).T % 2 == 1


def _drawn(outlines: list[torch.Tensor], box: torch.Tensor, size: int) -> torch.Tensor:
    extent = (box[2:] - box[:2]).clamp(min=1)
    parts = [_filled(((part - box[:2]) * size / extent).numpy(), size) for part in outlines]
    return torch.from_numpy(np.any(parts, 0)).flatten()


def _outlines(segments: torch.Tensor) -> list[list[torch.Tensor]]:
    """The polygons of each object of all the images."""
    if len(lod_of(segments)) != 3:
        raise ValueError("(InvalidArgument) gt_segms needs a LoD of images, objects and polygons")
    _, objects, polygons = lod_of(segments)
    parts = segments.detach().cpu().split(polygons.lengths.tolist())
    ends = zip(objects.starts, objects.offsets[1:], strict=True)
    return [list(parts[start:end]) for start, end in ends]


def _masks_spec(im_info: Spec, *others: Any) -> tuple[Spec, Spec, Spec]:
    classes, size = others[-2:]
    indices, masks = (Spec((UNKNOWN, n), torch.int32) for n in (1, classes * size * size))
    return im_info.with_shape((None, 4)), indices, masks


@kernel(infer=_masks_spec, lod="makes")
def legacy_generate_mask_labels(
    im_info: torch.Tensor,
    gt_classes: torch.Tensor,
    is_crowd: torch.Tensor,
    gt_segms: torch.Tensor,
    rois: torch.Tensor,
    labels_int32: torch.Tensor,
    num_classes: int,
    resolution: int,
) -> tuple[torch.Tensor, ...]:
    """The proposals of objects, their indices, and each one's mask in the columns of its class.

    All other columns are -1. An image with no such proposal gives its first, with no mask.
    """
    objects, found = iter(_outlines(gt_segms)), []
    for image in for_each_image(im_info, gt_classes, is_crowd, rois, labels_int32):
        info, classes, crowd, boxes, labels = (x.cpu() for x in image)
        wanted = ((classes > 0).flatten() & (crowd == 0).flatten()).tolist()
        shapes = [shape for keep, shape in zip(wanted, objects, strict=False) if keep]
        bounds = [torch.cat(torch.cat(shape).aminmax(dim=0)) for shape in shapes]
        chosen = (labels.flatten() > 0).nonzero().squeeze(1)
        if len(chosen) and not shapes:
            raise ValueError("(InvalidArgument) an image has proposals of objects, and no outlines")
        rows = chosen if len(chosen) else chosen.new_zeros(min(len(boxes), 1))
        masks = rows.new_full((len(rows), num_classes, resolution**2), -1, dtype=torch.int32)
        for mask, box, label in zip(masks, boxes[chosen] / info[2], labels[chosen], strict=False):
            nearest = int(pixel_overlaps(box[None], torch.stack(bounds)).argmax())
            mask[int(label)] = _drawn(shapes[nearest], box, resolution)
        results = boxes[rows], rows.int()[:, None], masks.flatten(1)
        found.append([x.to(rois.device) for x in results])
    return joined(found)
