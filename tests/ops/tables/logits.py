"""Logits far below the largest, which Paddle's CPU kernels raise to 64 below it."""

from ops.table import call, expr, f32, tensor

HIDDEN = -float("inf")
FAR = [[1.0, 2.0, HIDDEN], [0.0, -200.0, -70.0], [-1e9, 3.0, 3.0], [-3e38, -3.4e38, -3e38]]
LABELS = tensor([2, 1, 0, 1])
COLUMN = tensor([[2], [1], [0], [1]])
THIRDS = tensor([[1 / 3] * 3] * 4).constant()
#: A row that hides everything, beside one that hides half.
PADDED = tensor([[HIDDEN] * 8, [0.0, HIDDEN] * 4])
SEEN = tensor([[[[False] * 8, [True, False] * 4]]])


def _rows():
    for x in (tensor(FAR), tensor(FAR, "float64")):
        for axis in (-1, 0):
            yield expr(f"F.softmax(x, {axis}).log()", x=x)
            yield call("F.log_softmax", x, axis)
        yield call("F.cross_entropy", x, LABELS)
    x = tensor(FAR)
    yield expr("(F.softmax(x) * F.log_softmax(x)).sum(-1)", x=x)
    yield call("F.cross_entropy", x, LABELS, reduction="none")
    yield call("F.cross_entropy", x, LABELS, tensor([1.0, 2.0, 3.0]).constant())
    yield call("F.cross_entropy", x, LABELS, label_smoothing=0.1)
    yield call("F.cross_entropy", x, THIRDS, soft_label=True)
    yield call("F.softmax_with_cross_entropy", x, COLUMN)
    yield expr("F.cross_entropy(F.softmax(x), y, use_softmax=False)", x=x, y=LABELS)
    anchor, positive = tensor([[10.0, 0.0], [0.0, 10.0]]), tensor([[-10.0, 1.0], [10.0, 0.0]])
    yield call("F.npair_loss", anchor, positive, tensor([0.0, 1.0]).constant())
    yield call("F.softmax", PADDED)
    yield call("F.cross_entropy", PADDED, tensor([0, 1]))
    for mask in (SEEN, tensor([[PADDED.values]]).constant()):
        operands = f32(1, 2, 2, 4), f32(1, 8, 2, 4), f32(1, 8, 2, 4)
        yield call("F.scaled_dot_product_attention", *operands, mask).without(
            "second", because="it is checked in float64, where a hidden row is NaN"
        )


ROWS = [row.without("gpu", because="Paddle's GPU kernels are exact") for row in _rows()]
