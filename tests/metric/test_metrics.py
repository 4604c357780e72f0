"""`paddle.metric`. The figures are those of Paddle 3.3.1."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import metric

SCORES = np.array([[0.1, 0.5, 0.5], [0.7, 0.2, 0.1], [0.3, 0.3, 0.3]], "float32")
LABELS = np.array([[2], [0], [0]])


def test_accuracy_breaks_ties_by_index():
    correct, total = paddle.zeros([1], "int32"), paddle.zeros([1], "int32")
    share = metric.accuracy(paddle.to_tensor(SCORES), paddle.to_tensor(LABELS), 1, correct, total)
    assert (share.shape, share.dtype, float(share)) == ([], paddle.float32, pytest.approx(2 / 3))
    assert (int(correct), int(total)) == (2, 3)


def test_accuracy_in_static_mode(static):
    x, y = paddle.static.data("x", [-1, 3]), paddle.static.data("y", [-1, 1], "int64")
    share = metric.accuracy(x, y, k=2)
    assert static(share, x=SCORES, y=LABELS) == 1
    for bad in (LABELS[:1], -LABELS):
        with pytest.raises(ValueError, match="label"):
            static(share, x=SCORES, y=bad)


@pytest.mark.parametrize("labels", [LABELS, LABELS[:, 0], np.eye(3)[LABELS[:, 0]]])
def test_accuracy_over_batches(labels):
    accuracy = metric.Accuracy(topk=(1, 2))
    correct = accuracy.compute(paddle.to_tensor(SCORES), paddle.to_tensor(labels))
    assert accuracy.update(correct) == pytest.approx([2 / 3, 1])
    accuracy.update(np.zeros((1, 2)))
    assert (accuracy.accumulate(), accuracy.name()) == ([0.5, 0.75], ["acc_top1", "acc_top2"])


@pytest.mark.parametrize(
    ("kind", "figure"), [(metric.Precision, 0.75), (metric.Recall, 0.5), (metric.Auc, 0.6875)]
)
def test_binary_metrics(kind, figure):
    scores, labels = np.array([0.1, 0.5, 0.7, 0.7, 0.9, 0.3]), np.array([0, 1, 1, 0, 1, 1])
    scores = np.stack([1 - scores, scores], 1) if kind is metric.Auc else scores
    counter = kind()
    counter.update(scores[:2], labels[:2])
    counter.update(paddle.to_tensor(scores[2:]), paddle.to_tensor(labels[2:, None]))
    assert counter.accumulate() == figure
    with pytest.raises(ValueError, match="6 predictions for 1 labels"):
        counter.update(scores, labels[:1])
    counter.reset()
    assert counter.accumulate() == 0


def test_accuracy_and_auc_are_numpy_scalars():
    accuracy, auc = metric.Accuracy(), metric.Auc()
    batch = accuracy.update(np.array([[1], [0]], "float32"))
    auc.update(np.array([[0.2, 0.8], [0.6, 0.4]]), np.array([1, 0]))
    assert [x.item() for x in (batch, accuracy.accumulate(), auc.accumulate())] == [0.5, 0.5, 1]
