"""Dealing boxes out to the levels of a feature pyramid, and collecting them again."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.arguments import Tensors
from paddleshim._core.kernel import kernel
from paddleshim._core.lod import lod_of
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.boxes import (
    area,
    boxes_in_each_image,
    by_image,
    check_shape,
    image_of_each_box,
)
from paddleshim._kernels.suppression import best_first, first


def _distribute_spec(rois: Spec, counts: Spec | None, low: int, high: int, *_: Any) -> Any:
    check_shape("fpn_rois", rois, None, 4)
    per_image = Spec(counts.shape if counts else (UNKNOWN,), torch.int32)
    levels = high - low + 1
    restore = Spec((rois.shape[0], 1), torch.int32)
    return [rois.with_shape([None, 4])] * levels, [per_image] * levels, restore


@kernel(infer=_distribute_spec, lod="itself", refuses="integers")
def distribute_fpn_proposals(
    fpn_rois: torch.Tensor,
    rois_num: torch.Tensor | None,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool,
) -> tuple[list[torch.Tensor], list[torch.Tensor], torch.Tensor]:
    """The boxes of each pyramid level, how many are from each image, and where each box went."""
    check_shape("fpn_rois", fpn_rois, None, 4)
    rois, images = fpn_rois.detach(), len(boxes_in_each_image(fpn_rois, rois_num))
    octaves = (area(rois, int(pixel_offset)).sqrt() / refer_scale + 1e-6).log2()
    level = (octaves + refer_level).floor().long().clamp(min_level, max_level) - min_level
    slots, levels = (
        level * images + image_of_each_box(fpn_rois, rois_num),
        max_level - min_level + 1,
    )
    counts = slots.bincount(minlength=levels * images).view(levels, images).int()
    order = level.argsort(stable=True)
    by_level = rois[order].split(counts.sum(1).tolist())
    if lod_of(fpn_rois):
        by_level = tuple(map(by_image, by_level, counts))
    return list(by_level), list(counts), order.argsort().int()[:, None]


def _collect_spec(rois: list[Spec], _: Any, counts: list[Spec] | None, *__: Any) -> Any:
    images = counts[0].shape if counts else (UNKNOWN,)
    return rois[0].with_shape([None, 4]), Spec(images, torch.int32)


@kernel(infer=_collect_spec, lod="itself")
def collect_fpn_proposals(
    multi_level_rois: Tensors,
    multi_level_scores: Tensors,
    multi_level_rois_num: Tensors | None,
    post_nms_topn: int,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The best boxes of all levels and images, grouped by image, and how many each image has."""
    counts: Any = multi_level_rois_num or [None] * len(multi_level_rois)
    levels = list(zip(multi_level_rois, counts, strict=True))
    images = len(boxes_in_each_image(*levels[0]))
    owners = torch.cat([image_of_each_box(*level, images) for level in levels])
    scores = torch.cat([level.detach().flatten() for level in multi_level_scores])
    check_shape("the scores", scores, len(owners))
    best = first(best_first(scores), post_nms_topn)
    best, kept = best[owners[best].argsort(stable=True)], owners[best].bincount(minlength=images)
    return by_image(torch.cat(list(multi_level_rois)).detach()[best], kept), kept.int()
