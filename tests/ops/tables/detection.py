import numpy as np
from ops.table import Input, call, expr, f32, f64, tensor, unit

RANDOM = np.random.RandomState(0)


def boxes(*shape, reach=8, least=1.5):
    low = RANDOM.uniform(-1, reach, (*shape, 2))
    high = low + RANDOM.uniform(least, reach, (*shape, 2))
    return tensor(np.concatenate([low, high], -1).round(1).tolist()).constant()


def counts(*numbers):
    return tensor(numbers, "int32")


def op(name, *args, **kwargs):
    row = call(f"vision.ops.{name}", *args, **kwargs)
    return row.without("sharing", because="every result is computed")


def chosen(name, *args, **kwargs):
    return op(name, *args, **kwargs).without("gradient", because="it has no gradient")


def multiclass(bboxes, scores, rois_num, *values):
    names = "score_threshold nms_top_k keep_top_k nms_threshold normalized nms_eta background_label"
    attributes = [item for pair in zip(names.split(), values, strict=True) for item in pair]
    row = call("_legacy_C_ops.multiclass_nms3", bboxes, scores, rois_num, *attributes)
    return row.without("gradient", because="it has no gradient")


IMAGES, REGIONS, SPLIT = f32(3, 2, 5, 7), boxes(3, least=2), counts(1, 0, 2)
HALVES = tensor([[0.5, 1.5, 2.5, 4.5], [9, 9, 12, 12], [3, 3, 2, 2]]).constant()
NO_BOXES, CROWD = f32(0, 4).constant(), boxes(12, reach=4)
ANCHORS, TRUTH = [10, 13, 16, 30, 33, 23], unit(2, 2, 4).constant()
PADDED = tensor([[[0.3, 0.6, 0.4, 0.9], [0, 0, 0, 0]], [[0.8, 0.1, 0.3, 0.4], [0.2, 0.4, 1, 0.7]]])
LABELS, SIZES = Input("int32", (2, 2), 0, 2), counts([50, 70], [90, 40])
PROPOSALS = f32(2, 2, 2, 3), f32(2, 8, 2, 3), tensor([[9.0, 12.0], [11.0, 7.0]])
PROPOSALS += boxes(2, 3, 2), unit(2, 3, 2, 4)

ROWS = [
    op("roi_align", IMAGES, REGIONS, SPLIT, 2),
    op("roi_align", IMAGES, REGIONS, SPLIT, (3, 2), 0.5, 2),
    op("roi_align", IMAGES, HALVES, SPLIT, 2, aligned=False),
    op("roi_align", IMAGES, NO_BOXES, counts(0, 0, 0), 2).expecting(
        lambda *_: np.zeros((0, 2, 2, 2), "float32"), because="only the shape is of interest"
    ),
    op("roi_align", f32(1, 1, 3, 3), tensor([[1.0] * 4]).constant(), counts(1), 1).expecting(
        lambda *_: np.zeros((1, 1, 1, 1), "float32"), because="Paddle's CPU kernel gives NaN"
    ),
    op("roi_pool", IMAGES, REGIONS, SPLIT, (3, 2), 0.5),
    op("roi_pool", IMAGES, HALVES, SPLIT, 2),
    op("psroi_pool", f32(3, 8, 3, 4), REGIONS, SPLIT, 2, 0.3),
    op("psroi_pool", f32(3, 4, 5, 4), HALVES, SPLIT, (1, 2)),
    op("deform_conv2d", f32(2, 2, 3, 4), f32(2, 8, 2, 3), f32(3, 2, 2, 2), f32(3)),
    op(
        "deform_conv2d",
        *(f32(1, 4, 4, 3), f32(1, 8, 2, 5), f32(2, 2, 2, 1), None, [2, 1], 1, [2, 1], 2, 2),
        mask=f32(1, 4, 2, 5),
    ),
    op(  # as a layer starts its training
        "deform_conv2d",
        *(f32(1, 1, 2, 2), tensor(np.zeros((1, 8, 3, 3)).tolist()), f32(1, 1, 2, 2)),
        padding=1,
    ),
    op("yolo_loss", f32(2, 14, 4, 4), PADDED.constant(), LABELS, ANCHORS, [2, 1], 2, 0.3, 8),
    op(
        "yolo_loss",
        *(f32(2, 21, 3, 3), TRUTH, LABELS, ANCHORS, [0, 1, 2], 2, 0.5, 16),
        *(unit(2, 2).constant(), False),
        scale_x_y=1.2,
    ),
    chosen("yolo_box", f32(2, 21, 2, 3), SIZES, ANCHORS, 2, 0.3, 8),
    chosen("yolo_box", f32(2, 24, 1, 2), SIZES, ANCHORS, 2, 0.4, 8, False, None, 1.2, True, 0.3),
    chosen("prior_box", f32(1, 1, 2, 3), f32(1, 1, 9, 8), [2.0, 4.0], [5.0, 6.0], [2.0], flip=True),
    chosen(
        "prior_box",
        *(f64(1, 1, 1, 2), f64(1, 1, 6, 8), 3.0, [7.0], [2.0, 3.0], [0.5, 0.25, 1.0, 2.0]),
        clip=True,
        steps=[3.0, 5.0],
        offset=0.25,
        min_max_aspect_ratios_order=True,
    ).within(1e-6),
    chosen("box_coder", REGIONS, unit(3, 4), boxes(2)),
    chosen("box_coder", REGIONS, [0.1, 0.2, 0.3, 0.4], boxes(2), box_normalized=False),
    chosen("box_coder", REGIONS, unit(3, 4), f32(2, 3, 4), "decode_center_size"),
    chosen(
        "box_coder", REGIONS, [0.1, 0.2, 0.3, 0.4], f32(3, 2, 4), "decode_center_size", False, 1
    ),
    chosen("distribute_fpn_proposals", boxes(7, reach=300), 2, 5, 4, 224, True, counts(3, 0, 4)),
    chosen("generate_proposals", *PROPOSALS, 9, 4, return_rois_num=True),
    chosen("generate_proposals", *PROPOSALS, -1, 20, 0.7, 3.0, 0.8, True, True),
    chosen("generate_proposals", *PROPOSALS, min_size=99.0, return_rois_num=True),
    chosen("nms", CROWD),
    chosen("nms", tensor([[1.0] * 4] * 2)),
    chosen("nms", CROWD, 0.2, f32(12)),
    chosen("nms", CROWD, 0.1, f32(12), Input("int64", (12,), 0, 3), [0, 2], 4),
    expr(  # more than one block of boxes
        "paddle.vision.ops.nms(paddle.concat([low * 9, low * 9 + size], 1), 0.2)",
        low=unit(600, 2).constant(),
        size=f32(600, 2, low=1, high=3).constant(),
    ),
    chosen("matrix_nms", boxes(2, 6, reach=4), unit(2, 3, 6), 0.2, 0.15, 4, 6, return_index=True),
    chosen(
        "matrix_nms", boxes(1, 6, reach=4), unit(1, 2, 6), 0.0, 0.0, -1, -1, True, 0.5, -1, False
    ),
    multiclass(boxes(2, 6, reach=4), unit(2, 3, 6), None, 0.1, 4, 5, 0.3, True, 1.0, 0),
    multiclass(boxes(1, 9, reach=3), unit(1, 2, 9), None, 0.0, -1, -1, 0.6, False, 0.5, -1),
    multiclass(boxes(6, 2, reach=4), unit(6, 2), counts(2, 0, 4), 0.1, -1, 3, 0.3, True, 1.0, -1),
    chosen("matrix_nms", boxes(2, 2), unit(2, 2, 2), 1.0, 0.0, -1, -1, return_index=True),
]
