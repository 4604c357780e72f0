"""Single operators that Paddle 3 lacks, or that take a LoD, written so that older Paddles run them.

Run this file with Paddle 2.6.2 and then 1.8.5 to rewrite `recorded/old_operators.json`. Each
answers the cases that name its release.
"""

import json
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    import paddle
else:
    import paddleshim as paddle

fluid = paddle.base if hasattr(paddle, "base") else paddle.fluid
ANSWERS = Path(__file__).parent / "recorded" / "old_operators.json"
CASES = {}
_random = np.random.RandomState(0)


def floats(*shape, low=-1, high=1):
    return _random.uniform(low, high, shape).round(3).astype("float32")


def boxes(*shape, size=1):
    corner = floats(*shape, 2, low=0, high=0.5)
    return size * np.concatenate([corner, corner + floats(*shape, 2, low=0.2, high=0.5)], -1)


def ints(*values):
    return np.array(values, "int32").reshape(-1, 1)


def case(name, inputs, outputs, release="2.6", grad="", **attributes):
    """`name` is the operator, then perhaps `/variant`. An input may be `(rows, lengths)`."""
    CASES[name] = release, inputs, outputs.split(), grad.split(), attributes


def build(name):
    """A case's program, its feed, and its outputs followed by the first one's gradients."""
    _, inputs, outputs, grad, attributes = CASES[name]
    program, place, feed, slots = fluid.Program(), fluid.CPUPlace(), {}, {}
    block = program.global_block()
    for slot, given in inputs.items():
        for at, item in enumerate(given if isinstance(given, list) else [given]):
            array, *levels = item if isinstance(item, tuple) else (item,)
            spec = {"shape": array.shape, "dtype": array.dtype, "lod_level": len(levels)}
            x = block.create_var(name=f"{slot}{at}", stop_gradient=slot not in grad, **spec)
            slots.setdefault(slot, []).append(x)
            feed[x.name] = fluid.create_lod_tensor(array, levels, place) if levels else array
    operator = name.partition("/")[0]
    proto = fluid.framework.OpProtoHolder.instance().get_op_proto(operator)
    needed = {slot.name for slot in proto.outputs if not slot.dispensable} | set(outputs)
    made = {slot: block.create_var(name=f"{slot}_out", dtype="float32") for slot in needed}
    with fluid.program_guard(program, fluid.Program()):
        block.append_op(type=operator, inputs=slots, outputs=made, attrs=attributes)
        fetches = [made[slot] for slot in outputs]
        if grad:
            fetches += fluid.gradients([fetches[0] * fetches[0]], [slots[s][0] for s in grad])
    return program, feed, fetches


def run(program, feed, fetches):
    """The dtype, shape, LoD and elements of each result."""
    results = fluid.Executor(fluid.CPUPlace()).run(program, feed, fetches, return_numpy=False)
    return [_described(result, "@GRAD" not in x.name) for result, x in zip(results, fetches)]  # noqa: B905


def _described(tensor, with_lod):
    array = np.array(tensor)
    values = [float(f"{value:.6g}") for value in array.ravel().tolist()]
    return [str(array.dtype), list(array.shape), tensor.lod() if with_lod else [], values]


# Suppression

LIMITS = {"score_threshold": 0.3, "nms_top_k": 5, "keep_top_k": 6, "nms_threshold": 0.3}
SHARED = {"BBoxes": boxes(2, 7), "Scores": floats(2, 3, 7, low=0)}
#: Quadrilaterals, among them concave ones, in both directions.
QUADS = np.float32([0, 0, 4, 0, 1.5, 1.5, 0, 4]) + floats(1, 8, 8) + floats(1, 8, 1) * 2
QUADS[0, ::3] = QUADS[0, ::3].reshape(-1, 4, 2)[:, ::-1].reshape(-1, 8)
POLYGONS = {"BBoxes": QUADS, "Scores": floats(1, 1, 8, low=0.2)}
IMAGES = np.float32([[40, 48, 1.0], [36, 30, 1.5]])

case("multiclass_nms", SHARED, "Out", **LIMITS)
case("multiclass_nms/nothing", SHARED, "Out", **{**LIMITS, "score_threshold": 2.0})
case("multiclass_nms/polygons", POLYGONS, "Out", "1.8", **LIMITS, background_label=-1)
case(
    "multiclass_nms2",
    {"BBoxes": (boxes(7, 2), [3, 0, 4]), "Scores": (floats(7, 2, low=0), [3, 0, 4])},
    "Out Index",
    **LIMITS,
    background_label=-1,
)
case("locality_aware_nms", SHARED, "Out", **LIMITS)
case("locality_aware_nms/polygons", POLYGONS, "Out", "1.8", **LIMITS)
case(
    "retinanet_detection_output",
    {
        "BBoxes": [floats(2, 5, 4) / 3, floats(2, 2, 4) / 3],
        "Scores": [floats(2, 5, 2, low=0), floats(2, 2, 2, low=0)],
        "Anchors": [boxes(5, size=40), boxes(2, size=40)],
        "ImInfo": IMAGES,
    },
    "Out",
    **LIMITS,
    nms_eta=1.0,
)
case(
    "generate_proposals",
    {
        "Scores": floats(2, 2, 2, 2),
        "BboxDeltas": floats(2, 8, 2, 2),
        "ImInfo": IMAGES,
        "Anchors": boxes(2, 2, 2, size=40),
        "Variances": floats(2, 2, 2, 4, low=0.5),
    },
    "RpnRois RpnRoiProbs RpnRoisLod",
    "1.8",
    pre_nms_topN=7,
    post_nms_topN=4,
    nms_thresh=0.5,
    min_size=8.0,
    eta=1.0,
)

# Boxes

case("box_clip", {"Input": (floats(3, 2, 4, high=60), [1, 2]), "ImInfo": IMAGES}, "Output")
case("iou_similarity", {"X": (floats(3, 4), [1, 2]), "Y": boxes(2)}, "Out", box_normalized=False)
case("polygon_box_transform", {"Input": floats(2, 2, 2, 3)}, "Output")
case(
    "density_prior_box",
    {"Input": floats(1, 1, 1, 2), "Image": floats(1, 1, 9, 22)},
    "Boxes Variances",
    variances=[0.1, 0.1, 0.2, 0.2],
    fixed_sizes=[4.0, 9.0],
    fixed_ratios=[2.0],
    densities=[3, 1],
)
case(
    "box_decoder_and_assign",
    {
        "PriorBox": boxes(3, size=20),
        "PriorBoxVar": floats(4, low=0.5),
        "TargetBox": floats(3, 12),
        "BoxScore": floats(3, 3, low=0),
    },
    "DecodeBox OutputAssignBox",
    box_clip=0.3,
)
case(
    "collect_fpn_proposals",
    {
        "MultiLevelRois": [(boxes(4), [1, 3]), (boxes(3), [2, 1])],
        "MultiLevelScores": [(floats(4, 1), [1, 3]), (floats(3, 1), [2, 1])],
    },
    "FpnRois RoisNum",
    post_nms_topN=5,
)

# Targets

MATCHES = np.int32([[1, -1, -1, 0, -1], [-1, 2, -1, -1, -1]])
TRUTH = {"GtBoxes": (boxes(5, size=30), [3, 2]), "IsCrowd": (ints(0, 1, 0, 0, 0), [3, 2])}
TRUTH["ImInfo"], CLASSES = IMAGES, (ints(1, 2, 2, 1, 2), [3, 2])
TARGETS = "LocationIndex ScoreIndex TargetBBox TargetLabel BBoxInsideWeight"

for kind in ("bipartite", "per_prediction"):
    case(
        f"bipartite_match/{kind}",
        {"DistMat": (floats(5, 6).clip(0), [2, 0, 3])},
        "ColToRowMatchIndices ColToRowMatchDist",
        match_type=kind,
        dist_threshold=0.3,
    )
for kind in ("max_negative", "hard_example"):
    case(
        f"mine_hard_examples/{kind}",
        {
            **{slot: floats(2, 5, low=0) for slot in ("ClsLoss", "LocLoss", "MatchDist")},
            "MatchIndices": MATCHES,
        },
        "NegIndices UpdatedMatchIndices",
        mining_type=kind,
        neg_pos_ratio=1.5,
        neg_dist_threshold=0.8,
        sample_size=3,
    )
case(
    "target_assign",
    {
        "X": (floats(5, 5, 1), [2, 3]),
        "MatchIndices": MATCHES,
        "NegIndices": (ints(1, 0, 4), [1, 2]),
    },
    "Out OutWeight",
    "1.8",
    mismatch_value=7,
)
case(
    "rpn_target_assign",
    {"Anchor": boxes(20, size=40), **TRUTH},
    TARGETS,
    rpn_batch_size_per_im=8,
    rpn_straddle_thresh=2.0,
    rpn_positive_overlap=0.6,
    rpn_negative_overlap=0.5,
    rpn_fg_fraction=0.5,
    use_random=False,
)
case(
    "retinanet_target_assign",
    {"Anchor": boxes(9, size=40), "GtLabels": CLASSES, **TRUTH},
    f"{TARGETS} ForegroundNumber",
)
for cascade in (False, True):
    case(
        f"generate_proposal_labels/{cascade}",
        {
            "RpnRois": (boxes(9, size=40), [5, 4]),
            "GtClasses": CLASSES,
            "MaxOverlap": (floats(9, low=0, high=1.3), [5, 4]),
            **TRUTH,
        },
        "Rois LabelsInt32 BboxTargets BboxInsideWeights MaxOverlapWithGT",
        batch_size_per_im=5,
        fg_fraction=0.6,
        fg_thresh=0.3,
        bg_thresh_hi=0.3,
        bg_thresh_lo=0.0,
        bbox_reg_weights=[0.1, 0.1, 0.2, 0.2],
        class_nums=3,
        use_random=False,
        is_cascade_rcnn=cascade,
        is_cls_agnostic=cascade,
    )
for kind in ("integral", "11point"):
    found = np.hstack([ints(1, 1, 2, 1, 2, 1, 1, 2), floats(8, 1, low=0), boxes(8)])
    labels = np.hstack([CLASSES[0], ints(0, 1, 0, 0, 0), boxes(5)])
    case(
        f"detection_map/{kind}",
        {
            "DetectRes": (found.astype("float32"), [4, 4]),
            "Label": (labels.astype("float32"), [3, 2]),
        },
        "MAP AccumPosCount AccumTruePos AccumFalsePos",
        class_num=3,
        overlap_threshold=0.1,
        evaluate_difficult=kind == "integral",
        ap_type=kind,
    )

# Regions

REGIONS, BINS = (boxes(3, size=9) - 0.7, [1, 2]), {"pooled_height": 2, "pooled_width": 3}
case("roi_pool", {"X": floats(2, 2, 4, 5), "ROIs": REGIONS}, "Out Argmax", **BINS)
case(
    "prroi_pool",
    {"X": floats(2, 1, 4, 5), "ROIs": REGIONS},
    "Out",
    "1.8",
    **BINS,
    spatial_scale=0.6,
)
case(
    "deformable_psroi_pooling",
    {"Input": floats(2, 4, 4, 5), "ROIs": REGIONS, "Trans": floats(3, 4, 2, 2)},
    "Output TopCount",
    grad="Input Trans",
    no_trans=False,
    spatial_scale=0.6,
    output_dim=2,
    group_size=[2, 1],
    **BINS,
    part_size=[2, 2],
    sample_per_part=2,
    trans_std=0.2,
)

# Fusions

for functors in ("elementwise_mul,tanh", "scale,elementwise_add", "gelu,elementwise_add"):
    case(
        f"fused_elemwise_activation/{functors}",
        {"X": floats(2, 3, 2), "Y": floats(3)},
        "Out IntermediateOut",
        functor_list=functors.split(","),
        axis=1,
        scale=0.3,
        save_intermediate_out=True,
    )
case("fusion_squared_mat_sub", {"X": floats(2, 3), "Y": floats(3, 2)}, "Out", scalar=0.5)
case(
    "fc",
    {"Input": floats(2, 3), "W": floats(7, 6), "Bias": floats(2)},
    "Out",
    padding_weights=True,
    activation_type="relu",
)

STEPS, START = (floats(6, 3), [2, 3, 1]), {"H0": floats(3, 2), "C0": floats(3, 2)}
WORDS = np.int64([[3], [0], [1], [1], [2], [3]]), [2, 3, 1]
LSTM = {"WeightH": floats(2, 8), "Bias": floats(1, 14), **START}
case(
    "fusion_gru",
    {"X": STEPS, "WeightX": floats(3, 6), "WeightH": floats(2, 6), "Bias": floats(1, 6)},
    "Hidden",
    is_reverse=True,
)
case("fusion_lstm", {"X": STEPS, "WeightX": floats(3, 8), **LSTM}, "Hidden Cell")
case("fused_embedding_fc_lstm", {"Ids": WORDS, "Embeddings": floats(4, 8), **LSTM}, "Hidden Cell")
case("fused_embedding_seq_pool", {"Ids": WORDS, "W": floats(4, 2)}, "Out", padding_idx=1)
case(
    "fusion_seqconv_eltadd_relu",
    {"X": STEPS, "Filter": floats(6, 2), "Bias": floats(1, 2)},
    "Out",
    contextLength=2,
    contextStart=-1,
)
case(
    "fusion_seqexpand_concat_fc",
    {"X": [STEPS, (floats(3, 1), [1, 1, 1])], "FCWeight": floats(4, 2), "FCBias": floats(1, 2)},
    "Out",
    fc_activation="tanh",
)
COUNTS = [(floats(6, 3, low=0), [2, 3, 1]), (floats(4, 3, low=0), [1, 1, 2])]
case("fusion_seqpool_concat", {"X": COUNTS}, "Out", pooltype="SQRT")
case("fusion_seqpool_cvm_concat", {"X": COUNTS, "CVM": floats(1, 2)}, "Out", pooltype="AVERAGE")

# Outlines

case(
    "generate_mask_labels",
    {
        "ImInfo": IMAGES,
        "GtClasses": CLASSES,
        "IsCrowd": TRUTH["IsCrowd"],
        "GtSegms": (floats(25, 2, low=0, high=30), [3, 2], [2, 1, 1, 1, 1], [5, 3, 4, 6, 3, 4]),
        "Rois": (boxes(5, size=35), [3, 2]),
        "LabelsInt32": (ints(1, 0, 2, 2, 1), [3, 2]),
    },
    "MaskRois RoiHasMaskInt32 MaskInt32",
    num_classes=3,
    resolution=6,
)
case(
    "roi_perspective_transform",
    {
        "X": floats(2, 2, 5, 6),
        "ROIs": (np.float32([1, 1, 9, 1, 9, 7, 1, 7]) + 3 * floats(3, 8), [1, 2]),
    },
    "Out Mask TransformMatrix",
    "1.8",
    spatial_scale=0.6,
    transformed_height=3,
    transformed_width=5,
)

if __name__ == "__main__":
    getattr(paddle, "enable_static", lambda: None)()
    answers = json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}
    for name, (release, *_) in CASES.items():
        if paddle.__version__.startswith(release):
            answers[name] = run(*build(name))
    lines = [f"{json.dumps(n)}: {json.dumps(answers[n])}" for n in CASES if n in answers]
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
