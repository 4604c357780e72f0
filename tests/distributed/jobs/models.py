"""The models that the jobs train, and their training in one process, which each job must match."""

import contextlib

import numpy as np

import paddleshim as paddle
from paddleshim import nn, static

STEPS, ROWS = 3, 8


class MLP(nn.Layer):
    columns, rows = ["up"], ["down"]

    def __init__(self):
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(6), nn.Linear(6, 24), nn.Linear(24, 6)
        self.out = nn.Linear(6, 1)

    def forward(self, x, label):
        with static.device_guard("gpu:0"):
            self.middle = nn.functional.gelu(self.up(self.norm(x)), approximate=True)
        with static.device_guard("gpu:1"):
            return nn.functional.square_error_cost(self.out(self.down(self.middle)), label).mean()

    @staticmethod
    def batches():
        random = np.random.default_rng(0)
        shapes = (ROWS, 4, 6), (ROWS, 4, 1)
        return [[random.normal(size=s).astype("float32") for s in shapes] for _ in range(STEPS)]


class GPT(nn.Layer):
    """Its output layer is its embedding, so the two ends of a pipeline share a parameter."""

    columns, rows = ["q_proj", "k_proj", "v_proj", "linear1"], ["out_proj", "linear2", "words"]

    def __init__(self):
        super().__init__()
        self.words, self.positions = nn.Embedding(12, 8), nn.Embedding(4, 8)
        options = {"dropout": 0.0, "activation": "gelu", "normalize_before": True}
        self.blocks = nn.LayerList([nn.TransformerEncoderLayer(8, 2, 16, **options) for _ in "ab"])

    def forward(self, ids, labels):
        with static.device_guard("gpu:all"):
            mask = paddle.triu(paddle.full([4, 4], -1e9), 1)
        with static.device_guard("gpu:0"):
            self.middle = self.blocks[0](self.words(ids) + self.positions(paddle.arange(4)), mask)
        with static.device_guard("gpu:1"):
            last = self.blocks[1](self.middle, mask)
            logits = paddle.matmul(last, self.words.weight, transpose_y=True)
            return nn.functional.cross_entropy(logits, labels)

    @staticmethod
    def batches():
        return list(np.random.default_rng(0).integers(12, size=(STEPS, 2, ROWS, 4)))


def adam(parameters=None):
    clip = nn.ClipGradByGlobalNorm(0.1)
    return paddle.optimizer.AdamW(0.05, epsilon=1e-3, parameters=parameters, grad_clip=clip)


def share(batches, index, count):
    """One replica's rows."""
    return [[np.split(field, count)[index] for field in batch] for batch in batches]


def build(kind, seed=0):
    paddle.seed(seed)
    with paddle.utils.unique_name.guard():
        return kind()


def train(model, optimizer, batches, convert=paddle.to_tensor):
    for batch in batches:
        model(*map(convert, batch)).backward()
        optimizer.step()
        optimizer.clear_grad()
    return weights(model)


def weights(model):
    return {name: tensor.numpy() for name, tensor in model.state_dict().items()}


def alone(kind, make_optimizer=adam):
    model = build(kind)
    return train(model, make_optimizer(model.parameters()), kind.batches())


@contextlib.contextmanager
def new_programs():
    paddle.enable_static()
    with (
        static.program_guard(static.Program(), static.Program()),
        static.scope_guard(static.Scope()),
    ):
        yield static.default_main_program()
    paddle.disable_static()


def train_program(kind, batches, optimizer=lambda model: adam(), annotate=None, seed=0):
    """The weights that the scope ends with, and the last fetches of the loss."""
    with new_programs():
        model = build(kind, seed)
        data = [
            static.data(n, [-1, *x.shape[1:]], x.dtype)
            for n, x in zip("xy", batches[0], strict=True)
        ]
        if annotate:
            annotate(model, data)
        loss = model(*data)
        optimizer(model).minimize(loss)
        executor = static.Executor()
        executor.run(static.default_startup_program())
        for x, y in batches:
            fetched = executor.run(feed={"x": x, "y": y}, fetch_list=[loss])
        slots = {
            key: static.global_scope().find_var(p.name) for key, p in model.state_dict().items()
        }
        return {key: np.array(slot.get_tensor()) for key, slot in slots.items() if slot}, fetched


def assert_same(got, expected, atol=2e-5):
    assert got.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(got[name], expected[name], atol=atol, err_msg=name)
