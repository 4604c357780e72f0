"""The mean average precision of a detector, as in PASCAL VOC. It is computed on the host."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.boxes import boxes_in_each_image, by_image, check_shape, overlaps
from paddleshim._kernels.suppression import best_first


def _parts(x: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return x.detach().cpu().split(boxes_in_each_image(x, None))


def _judged(
    found: torch.Tensor, boxes: torch.Tensor, counted: torch.Tensor, threshold: float
) -> torch.Tensor:
    """The score of each detection of one class in one image, and 1 if it is the first of its box.

    A detection of a true box that is not `counted` is left out.
    """
    if not len(boxes):
        return torch.stack([found[:, 1], torch.zeros_like(found[:, 1])], 1)
    found = found[best_first(found[:, 1])]
    best, nearest = overlaps(found[:, 2:].clamp(0, 1), boxes).nan_to_num(0).max(1)
    close = best > threshold
    claims = torch.nn.functional.one_hot(nearest, len(boxes)) * close[:, None]
    hits = (claims * (claims.cumsum(0) == 1)).sum(1)
    return torch.column_stack([found[:, 1], hits])[~close | counted[nearest]]


def _average_precision(judged: torch.Tensor, positives: int, ap_type: str) -> torch.Tensor:
    hits = judged[best_first(judged[:, 0]), 1]
    precision, recall = hits.cumsum(0) / torch.ones_like(hits).cumsum(0), hits.cumsum(0) / positives
    if ap_type == "integral":
        return (precision * hits).sum() / positives
    reached = recall.double() >= recall.new_tensor(
        [[at / 10] for at in range(11)], dtype=torch.float64
    )
    return torch.nn.functional.pad(precision * reached, (0, 1)).amax(1).mean()


def _map_spec(detections: Spec, *others: Any) -> tuple[Spec, ...]:
    judged = Spec((UNKNOWN, 2), detections.dtype)
    return Spec((others[5], 1), torch.int32), judged, judged, Spec((1,), detections.dtype)


@kernel(infer=_map_spec, lod="makes")
def legacy_detection_map(
    detect_res: torch.Tensor,
    label: torch.Tensor,
    has_state: torch.Tensor | None,
    pos_count: torch.Tensor | None,
    true_pos: torch.Tensor | None,
    false_pos: torch.Tensor | None,
    class_num: int,
    background_label: int,
    overlap_threshold: float,
    evaluate_difficult: bool,
    ap_type: str,
) -> tuple[torch.Tensor, ...]:
    """Each class's number of true boxes, its scored hits and misses, and the mean over classes.

    A detection is a class, a score and a box. A label is a class, perhaps whether it is difficult,
    and a box. If `has_state`, the first three results of earlier batches are added to.

    Paddle compares `background_label` with a class's number of true boxes, and not with the class,
    to leave the class out. The usual 0 thus leaves out those that have none.
    """
    check_choice("ap_type", ap_type, ("integral", "11point"))
    if label.ndim != 2 or label.shape[1] not in (5, 6):
        raise ValueError(f"(InvalidArgument) a label has 5 or 6 numbers, not {list(label.shape)}")
    if detect_res.shape[1:] == (1,):  # what suppression gives for no detections
        detect_res = by_image(detect_res.new_empty(0, 6), [0] * len(_parts(label)))
    check_shape("detect_res", detect_res, None, 6)
    positives, judged = (
        [0] * class_num,
        [[detect_res.new_empty(0, 2).cpu()] for _ in range(class_num)],
    )
    if has_state is not None and has_state.item() and not (pos_count is None or true_pos is None):
        positives = pos_count.flatten().tolist()
        for parts, earlier in zip(judged, _parts(true_pos), strict=False):
            parts.append(earlier)
    for found, truth in zip(_parts(detect_res), _parts(label), strict=True):
        counted = (truth[:, 1].abs() < 1e-6) | (evaluate_difficult or truth.shape[1] == 5)
        for kind in torch.cat([found[:, 0], truth[:, 0]]).long().unique().tolist():
            if not 0 <= kind < class_num:
                raise ValueError(f"(InvalidArgument) the class {kind} is not below {class_num}")
            own, boxes = found[found[:, 0].long() == kind], truth[:, 0].long() == kind
            positives[kind] += int(counted[boxes].sum())
            judged[kind].append(_judged(own, truth[boxes, -4:], counted[boxes], overlap_threshold))

    by_class = list(map(torch.cat, judged))
    precisions = [
        _average_precision(rows, count, ap_type).item()
        for rows, count in zip(by_class, positives, strict=True)
        if count not in (0, background_label)
    ]
    hits, lengths = torch.cat(by_class).to(label.device), list(map(len, by_class))
    misses = torch.stack([hits[:, 0], 1 - hits[:, 1]], 1)
    mean = hits.new_tensor([sum(precisions) / max(len(precisions), 1)])
    counts = hits.new_tensor(positives, dtype=torch.int32)[:, None]
    return counts, by_image(hits, lengths), by_image(misses, lengths), mean
