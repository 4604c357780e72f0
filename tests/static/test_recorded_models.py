"""Whole models give the same numbers when recorded as when run at once."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddleshim as paddle
import paddleshim.nn.functional as F
from paddleshim import fluid, nn
from paddleshim.distributed import fleet
from paddleshim.static import data

RANDOM = np.random.default_rng(0)
FLOATS = RANDOM.normal(size=(4, 6)).astype("float32")
IDS = RANDOM.integers(0, 6, (4, 3))
LABELS = RANDOM.integers(0, 6, (4, 1))


def mlp():
    start = paddle.ParamAttr(initializer=nn.initializer.Normal(0, 0.2))
    return nn.Sequential(nn.LayerNorm(6), nn.Linear(6, 8, start), nn.GELU(True), nn.Linear(8, 6))


class Regression(nn.Layer):
    def __init__(self):
        super().__init__()
        self.mlp = mlp()

    def forward(self, floats, ids, labels):
        return F.square_error_cost(self.mlp(floats), floats).mean()


class Probabilities(Regression):
    def forward(self, floats, ids, labels):
        return fluid.layers.mean(fluid.layers.cross_entropy(F.softmax(self.mlp(floats)), labels))


class SparseLookup(Regression):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(6, 2, sparse=True)

    def forward(self, floats, ids, labels):
        rows = self.table(ids.astype("int32")).reshape([-1, 6])
        mixed = fluid.layers.matmul(rows, fluid.layers.matmul(floats, floats, transpose_x=True))
        return super().forward(mixed, ids, labels)


class Recurrent(nn.Layer):
    def __init__(self):
        super().__init__()
        self.table, self.rnn = nn.Embedding(6, 4, padding_idx=0), nn.SimpleRNN(4, 6)

    def forward(self, floats, ids, labels):
        steps, _ = self.rnn(self.table(ids), sequence_length=labels[:, 0] % 3 + 1)
        return nn.CrossEntropyLoss()(steps.max(1), labels)


class LanguageModel(nn.Layer):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(6, 4)
        self.block = nn.TransformerEncoderLayer(4, 2, 8, 0.0, "gelu", normalize_before=True)

    def forward(self, floats, ids, labels):
        causal = paddle.triu(paddle.full([3, 3], -1e4), 1)
        logits = self.block(self.table(ids), causal) @ self.table.weight.T
        losses = F.softmax_with_cross_entropy(logits, ids.unsqueeze(2)).reshape([-1])
        counted = (ids > 0).astype("float32").reshape([-1])
        return (losses * counted).sum() / counted.sum()


def optimizer_for(model):
    schedule = paddle.optimizer.lr.CosineAnnealingDecay(0.1, T_max=4)
    options = {
        "weight_decay": paddle.regularizer.L2Decay(0.01),
        "grad_clip": nn.ClipGradByGlobalNorm(1),
    }
    return schedule, paddle.optimizer.Momentum(schedule, 0.9, model.parameters(), **options)


@pytest.mark.parametrize(
    "kind", [Regression, Probabilities, SparseLookup, Recurrent, LanguageModel]
)
def test_training_matches_eager_mode(static, kind):
    paddle.seed(1)
    model = kind()
    ids = data("ids", [None, None if kind is Recurrent else 3], "int64")
    loss = model(data("floats", [None, 6]), ids, data("labels", [None, 1], "int64"))
    schedule, optimizer = optimizer_for(model)
    optimizer.minimize(loss)
    recorded = []
    for _ in range(3):
        recorded.append(static(loss, floats=FLOATS, ids=IDS, labels=LABELS).item())
        schedule.step()

    paddle.disable_static()
    paddle.seed(1)
    model = kind()
    schedule, optimizer = optimizer_for(model)
    for wanted in recorded:
        loss = model(*map(paddle.to_tensor, (FLOATS, IDS, LABELS)))
        assert float(loss) == pytest.approx(wanted, rel=1e-4)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        schedule.step()
    assert recorded[-1] < recorded[0]


def test_a_generator_feeds_the_program_and_its_accuracies(static):
    scores, labels = data("scores", [None, 6]), data("labels", [None, 1], "int64")
    loader = paddle.io.DataLoader.from_generator([scores, labels], capacity=4)
    loader.set_batch_generator(lambda: [(FLOATS, LABELS)], paddle.static.cpu_places(1))
    accuracies = [paddle.metric.accuracy(scores, labels, k) for k in (1, 5)]
    (feed,) = loader()
    ranks = (np.take_along_axis(FLOATS, LABELS, 1) < FLOATS).sum(1)
    found = paddle.static.Executor().run(feed=feed, fetch_list=accuracies)
    assert_allclose(found, [np.mean(ranks < 1), np.mean(ranks < 5)])


def test_a_moving_average_follows_a_fleet_optimizer(static):
    strategy = fleet.DistributedStrategy()
    strategy.without_graph_optimization = True
    fleet.init(is_collective=True, strategy=strategy)
    loss = paddle.static.nn.fc(data("x", [None, 6]), 2, weight_attr="w").mean()
    fleet.distributed_optimizer(paddle.optimizer.Adam(0.1), strategy).minimize(loss)
    average = paddle.static.ExponentialMovingAverage(0.5)
    average.update()
    first, second = (static("w", x=FLOATS) for _ in range(2))
    with average.apply(paddle.static.Executor()):
        found = np.array(paddle.static.global_scope().find_var("w").get_tensor())
    assert_allclose(found, (first + 2 * second) / 3, atol=1e-6)
