import numpy as np
from ops.table import call, expr, f32, f64, i32, i64, positive, tensor, unit

REDUCTIONS = ("mean", "sum", "none")
X, CLASSES, WEIGHT = f32(4, 3), tensor([2, 0, 1, 2]), positive(3).constant()
IGNORED = tensor([2, -100, 1, 0])
#: Soft labels that do not add up to 1.
UNEVEN = tensor([[0.5, 1.0, 0.5], [0.1, 0.0, 0.2], [0.0, 0.0, 0.0], [1.0, 1.0, 0.0]])
SOFT = tensor([[0.25, 0.75, 0], [0, 0, 1], [0.5, 0.25, 0.25], [1, 0, 0]]).constant()
TARGET, SIGNS = unit(4, 3).constant(), tensor([[1.0, -1, 1]] * 4).constant()
CTC = f32(5, 3, 4), tensor([[1, 1, 2], [3, 2, 0], [2, 0, 0]], "int32"), tensor([5, 4, 2])
RNNT = f32(2, 3, 3, 4), tensor([[1, 3], [2, 0]], "int32"), tensor([3, 2], "int32")
PATHS = tensor([[0, 2, -1], [0, 1, 3]]), tensor([[1, 0, -1], [0, 1, 1]])
RESCALED = "the gradient is rescaled on purpose"


def each_reduction(name, *args, **kwargs):
    return [call(f"F.{name}", *args, **kwargs, reduction=choice) for choice in REDUCTIONS]


def layer(source, *inputs):
    names = dict(zip("abcd", inputs, strict=False))
    return expr(f"nn.{source}({', '.join(names)})", **names)


def arcface(cosines, label):
    rows = np.arange(len(label))
    logits = cosines.astype("float64")
    logits[rows, label] = np.cos(1.5 * np.arccos(logits[rows, label]) + 0.5) - 0.25
    softmax = np.exp(4 * logits) / np.exp(4 * logits).sum(1, keepdims=True)
    return [y.astype("float32") for y in (-np.log(softmax[rows, label]).mean(), softmax)]


ROWS = [
    *each_reduction("cross_entropy", X, CLASSES),
    *each_reduction("cross_entropy", X, IGNORED),
    *each_reduction("cross_entropy", X, IGNORED, WEIGHT),
    *each_reduction("cross_entropy", X, CLASSES, ignore_index=2),
    *each_reduction("cross_entropy", X, i32(4, 1, low=0, high=3)),
    *each_reduction("cross_entropy", X, SOFT, soft_label=True),
    *each_reduction("cross_entropy", X, SOFT, WEIGHT, soft_label=True),
    *each_reduction("cross_entropy", X, CLASSES, label_smoothing=0.2),
    *each_reduction("cross_entropy", f32(2, 3, 2), i64(2, 2, low=0, high=3), WEIGHT, axis=1),
    call("F.cross_entropy", X, tensor([1, 1, 1, 1]), ignore_index=1),
    call("F.cross_entropy", X, CLASSES, WEIGHT, ignore_index=0),
    call("F.cross_entropy", X, CLASSES, WEIGHT, label_smoothing=0.2),
    call("F.cross_entropy", X, SOFT, soft_label=True, label_smoothing=0.2),
    call("F.cross_entropy", X, i64(3, low=0, high=4), axis=0),
    call("F.cross_entropy", f64(2, 2, 3), i64(2, 2, 1, low=0, high=3), ignore_index=1),
    call("F.cross_entropy", f32(3), tensor(1), reduction="none"),
    call("F.cross_entropy", unit(4, 3), IGNORED, use_softmax=False),
    call("F.cross_entropy", unit(4, 3), SOFT, soft_label=True, use_softmax=False),
    call("F.softmax_with_cross_entropy", X, i64(4, 1, low=0, high=3), ignore_index=1),
    call("F.softmax_with_cross_entropy", X, SOFT, soft_label=True),
    *(
        row.without("second", because="the gradient is not the loss's derivative")
        for row in [
            call("F.cross_entropy", X, UNEVEN.constant(), soft_label=True),
            call("F.cross_entropy", X, UNEVEN.constant(), soft_label=True, axis=0),
            call("F.cross_entropy", X, UNEVEN.constant(), soft_label=True, label_smoothing=0.2),
            call("F.cross_entropy", X, UNEVEN, WEIGHT, soft_label=True),
            call("F.softmax_with_cross_entropy", X, UNEVEN.constant(), True, return_softmax=True),
        ]
    ),
    expr(
        "F.softmax_with_cross_entropy(x, y, return_softmax=True, axis=0)",
        x=X.constant(),
        y=i64(1, 3, low=0, high=4),
    ),
    *each_reduction("nll_loss", X, IGNORED),
    *each_reduction("nll_loss", f32(2, 3, 2), i64(2, 2, low=0, high=3), WEIGHT, ignore_index=1),
    call("F.nll_loss", X, tensor([-100] * 4)),
    *each_reduction("mse_loss", X, X),
    call("F.mse_loss", f32(3, 1), f64(3)),
    call("F.mse_loss", f32(0, 3).constant(), f32(0, 3).constant()),
    call("F.cross_entropy", f32(0, 3).constant(), i64(0), ignore_index=1).without(
        "unknown", because="an unknown size is not taken for 0"
    ),
    call("F.square_error_cost", X, f32(3)),
    *each_reduction("l1_loss", X, X),
    *each_reduction("smooth_l1_loss", X, X, delta=0.5),
    call("F.smooth_l1_loss", X, X, delta=2.0, is_huber=False),
    *each_reduction("binary_cross_entropy", unit(4, 3), TARGET, WEIGHT),
    call("F.binary_cross_entropy", tensor([0.0, 1, 1]), tensor([1.0, 0, 1])),
    call("F.binary_cross_entropy", unit(3), tensor([-1.0, 2, 0.5]).constant()).without(
        "dual", "vmap", because="torch refuses such labels"
    ),
    *each_reduction("binary_cross_entropy_with_logits", X, TARGET, WEIGHT, pos_weight=WEIGHT),
    call(
        "F.binary_cross_entropy_with_logits", tensor([0.5, 80, -80, 1]), tensor([1.0, 0, 1, -100])
    ),
    call("F.log_loss", unit(3, 1), unit(3, 1).constant(), 0.01),
    *each_reduction("sigmoid_focal_loss", X, TARGET),
    call("F.sigmoid_focal_loss", X, TARGET, positive(1), 0.5, 1.5),
    *each_reduction("kl_div", X, SOFT),
    call("F.kl_div", X, X.constant(), "batchmean", True),
    *each_reduction("poisson_nll_loss", X, positive(4, 3), full=True),
    call("F.poisson_nll_loss", positive(3), positive(3), False, epsilon=0.1),
    *each_reduction("gaussian_nll_loss", X, X, positive(4).constant(), full=True),
    call("F.gaussian_nll_loss", X, X, positive(4, 3), epsilon=1.0).without(
        "second", because="the variance has no gradient"
    ),
    *each_reduction("margin_ranking_loss", X, X, SIGNS, 0.5),
    *each_reduction("hinge_embedding_loss", X, SIGNS, 0.5),
    *each_reduction("cosine_embedding_loss", X, X, tensor([1, -1, -1, -1]), -0.2),
    *each_reduction("soft_margin_loss", X, SIGNS),
    *each_reduction("multi_label_soft_margin_loss", X, TARGET, WEIGHT),
    *each_reduction("multi_margin_loss", X, CLASSES, 2, 0.5, WEIGHT),
    *each_reduction(
        "multi_label_margin_loss", f32(3, 4), tensor([[3, 0, -1, 1], [-1, 0, 0, 0], [1, 1, 2, -1]])
    ),
    *each_reduction("triplet_margin_loss", X, X, X, 0.5, 3, swap=True),
    call("F.triplet_margin_with_distance_loss", X, X, X, swap=True),
    expr("F.triplet_margin_with_distance_loss(a, b, c, lambda x, y: (x - y) ** 2)", a=X, b=X, c=X),
    call("F.dice_loss", unit(2, 2, 3), i64(2, 2, 1, low=0, high=3)),
    call("F.npair_loss", X, X, tensor([0.0, 1, 0, 2]).constant(), 0.1),
    *each_reduction("ctc_loss", *CTC, tensor([3, 2, 1])),
    call("F.ctc_loss", *CTC[:2], tensor([3, 4, 2]), tensor([3, 2, 0]), reduction="none"),
    call("F.ctc_loss", *CTC, tensor([3, 2, 1]), norm_by_times=True).without(
        "second", because=RESCALED
    ),
    call("F.ctc_loss", f32(3, 1, 3), tensor([[0, 1]], "int32"), tensor([3]), tensor([2]), 2),
    *each_reduction("rnnt_loss", *RNNT, tensor([2, 1], "int32"), fastemit_lambda=0.0),
    call("F.rnnt_loss", *RNNT, tensor([2, 1], "int32"), 0, 0.5).without("second", because=RESCALED),
    call("F.hsigmoid_loss", X, tensor([[0], [4], [2], [3]]), 5, f32(4, 3), f32(4, 1)),
    call("F.hsigmoid_loss", f32(2, 3), tensor([0, 1]), 4, f32(4, 3), f32(4, 1), *PATHS),
    call(
        "F.margin_cross_entropy", unit(4, 3), CLASSES, 1.5, 0.5, 0.25, 4.0, return_softmax=True
    ).expecting(arcface, because="Paddle has no kernel for the CPU"),
    expr(
        "F.adaptive_log_softmax_with_loss(x, y, head, [[down, up]], [2, 5], bias)",
        x=X,
        y=tensor([4, 0, 2, 0]),
        head=f32(3, 3),
        down=f32(3, 2),
        up=f32(2, 3),
        bias=f32(3),
    ),
    layer("MSELoss('sum')", X, X),
    layer("L1Loss('none')", X, X),
    layer("SmoothL1Loss('sum', 0.5, False)", X, X),
    layer("CrossEntropyLoss(ignore_index=0, axis=1)", X, CLASSES),
    layer("NLLLoss(None, 1, 'sum')", X, CLASSES),
    layer("BCELoss(reduction='sum')", unit(4, 3), TARGET),
    layer("BCEWithLogitsLoss(reduction='sum')", X, TARGET),
    layer("KLDivLoss('batchmean')", X, TARGET),
    layer("PoissonNLLLoss(False, True, 0.1, 'sum')", positive(3), positive(3)),
    layer("GaussianNLLLoss(True, 0.5, 'sum')", X, X, positive(4, 1).constant()),
    layer("MarginRankingLoss(0.2, 'sum')", X, X, SIGNS),
    layer("HingeEmbeddingLoss(0.2, 'sum')", X, SIGNS),
    layer("CosineEmbeddingLoss(0.1, 'sum')", X, X, tensor([1, -1, 1, -1])),
    layer("SoftMarginLoss('sum')", X, SIGNS),
    layer("MultiLabelSoftMarginLoss(None, 'sum')", X, TARGET),
    layer("MultiMarginLoss(1, 0.5)", X, CLASSES),
    layer("MultiLabelMarginLoss('sum')", f32(1, 3), tensor([[1, -1, 0]])),
    layer("TripletMarginLoss(0.5, 1.0, swap=True)", X, X, X),
    layer("TripletMarginWithDistanceLoss(margin=2.0)", X, X, X),
    layer("CTCLoss(reduction='sum')", *CTC, tensor([2, 2, 1])),
    layer("RNNTLoss(0, 0.0)", *RNNT, tensor([1, 1], "int32")),
    expr("filled(nn.HSigmoidLoss(3, 3))(x, y)", x=X, y=CLASSES),
]
