"""Initializers: their distributions, in both modes and every float dtype."""

import math

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim.nn import initializer as init

MATRIX, FILTERS = [60, 90], [30, 20, 3, 3]
ROOT3 = math.sqrt(3)

# initializer, shape, mean, standard deviation, and the largest distance from the mean
DISTRIBUTIONS = [
    (init.Uniform(1, 3), MATRIX, 2, 1 / ROOT3, 1),
    (init.Normal(2, 3), MATRIX, 2, 3, None),
    (init.TruncatedNormal(1, 2, -1, 3), MATRIX, 1, 2 * 0.5396, 2),
    (init.XavierUniform(), MATRIX, 0, math.sqrt(2 / 150), math.sqrt(6 / 150)),
    (init.XavierUniform(4, 2, gain=2), MATRIX, 0, 2 / ROOT3, 2),
    (init.XavierNormal(), FILTERS, 0, math.sqrt(2 / 450), None),
    (init.KaimingUniform(), MATRIX, 0, math.sqrt(2 / 60), math.sqrt(6 / 60)),
    (init.KaimingUniform(mode="fan_out"), MATRIX, 0, math.sqrt(2 / 90), math.sqrt(6 / 90)),
    (init.KaimingNormal(), FILTERS, 0, math.sqrt(2 / 180), None),
    (init.KaimingNormal(mode="fan_out"), FILTERS, 0, math.sqrt(2 / 270), None),
    (init.KaimingNormal(4, 1, "leaky_relu"), MATRIX, 0, 0.5, None),
]
SMALL = [2, 2, 2, 2]
EVERY = [
    *(row[0] for row in DISTRIBUTIONS),
    init.Constant(1.5),
    init.Assign(np.arange(16).reshape(SMALL)),
    init.Bilinear(),
    init.Dirac(),
    init.Orthogonal(),
]


def make(initializer, shape, dtype="float32"):
    return paddle.create_parameter(shape, dtype, default_initializer=initializer)


@pytest.mark.parametrize(("initializer", "shape", "mean", "std", "reach"), DISTRIBUTIONS)
def test_distribution(initializer, shape, mean, std, reach):
    drawn = make(initializer, shape).numpy()
    assert drawn.mean() == pytest.approx(mean, abs=0.05 * std)
    assert drawn.std() == pytest.approx(std, rel=0.04)
    if reach is not None:
        assert 0.99 * reach < abs(drawn - mean).max() <= reach * 1.000001


@pytest.mark.parametrize("dtype", ["float16", "uint16", "float32", "float64"])
def test_one_seed_gives_the_same_weights_in_both_modes(static, dtype):
    recorded = [make(initializer, SMALL, dtype) for initializer in EVERY]
    paddle.seed(5)
    fetched = static(recorded)
    paddle.disable_static()
    paddle.seed(5)
    for initializer, weights in zip(EVERY, fetched, strict=True):
        assert weights.dtype == dtype
        np.testing.assert_array_equal(make(initializer, SMALL, dtype).numpy(), weights)


@pytest.mark.parametrize("initializer", [row[0] for row in DISTRIBUTIONS])
def test_empty_tensors(initializer):
    assert make(initializer, [0, 0, 0]).shape == [0, 0, 0]


def test_refilling_keeps_the_parameter_trainable():
    weight = make(init.Constant(1), [2])
    init.Constant(3)(weight)
    (weight * weight).sum().backward()
    assert weight.grad.tolist() == [6, 6]


def test_complex_normal():
    drawn = make(init.Normal(2 + 2j, 0.5), MATRIX, "complex64").numpy()
    assert drawn.mean() == pytest.approx(2 + 2j, abs=0.03)
    assert drawn.std() == pytest.approx(0.5, rel=0.04)


def test_seeds_of_initializers_and_of_programs(paddle_version):
    paddle_version("2.6")
    seeded = [make(init.UniformInitializer(seed=3), [4]).tolist() for _ in range(2)]
    paddle.static.default_main_program().random_seed = 3
    assert seeded[0] == seeded[1] == make(init.Uniform(), [4]).tolist()


def test_uniform_with_a_diagonal():
    weights = make(init.UniformInitializer(diag_num=2, diag_step=3, diag_val=7), [3, 3]).numpy()
    assert np.flatnonzero(weights == 7).tolist() == [0, 4]


@pytest.mark.parametrize("shape", [[3, 5], [5, 3], [4, 2, 3]])
def test_orthogonal(shape):
    matrix = make(init.Orthogonal(2), shape).numpy().reshape(shape[0], -1)
    gram = matrix @ matrix.T if len(matrix) < len(matrix.T) else matrix.T @ matrix
    np.testing.assert_allclose(gram, 4 * np.eye(len(gram)), atol=1e-5)


def test_dirac_passes_channels_on_in_each_group():
    x = paddle.rand([1, 2, 5])
    y = paddle.nn.functional.conv1d(x, make(init.Dirac(2), [6, 2, 3]), padding=1).numpy()
    np.testing.assert_array_equal(y[:, [0, 1, 3, 4]], np.tile(x.numpy(), (1, 2, 1)))
    assert not y[:, [2, 5]].any()


def test_bilinear_has_paddles_lopsided_filter():
    filters = make(init.Bilinear(), [2, 1, 4, 4]).numpy()
    np.testing.assert_array_equal(filters[0], filters[1])
    assert filters[0, 0, :2].tolist() == [
        [0.0625, 0.28125, 0.375, 0.15625],
        [0.1875, 0.65625, 0.75, 0.21875],
    ]


def test_assign_copies_and_an_eager_parameter_takes_its_shape():
    values = np.array([1, 2])
    weight = make(init.Assign(values), [2, 2])
    values[0] = 9
    assert (weight.tolist(), weight.dtype, weight.stop_gradient) == ([1, 2], paddle.float32, False)


class Returns(init.Initializer):
    def forward(self, var, block):
        return paddle.full(var.shape, 4, var.dtype)


class Appends(init.Initializer):
    def __call__(self, var, block):
        attributes = {"shape": var.shape, "value": 4.0, "dtype": var.dtype}
        block.append_op("fill_constant", outputs={"Out": var}, attrs=attributes)


@pytest.mark.parametrize("subclass", [Returns, Appends])
def test_subclasses(static, subclass):
    assert static(make(subclass(), [2])).tolist() == [4, 4]
    paddle.disable_static()
    assert make(subclass(), [2]).tolist() == [4, 4]


def test_global_initializers_yield_to_param_attr():
    init.set_global_initializer(init.Constant(2), init.Constant(3))
    try:
        layer = paddle.nn.Linear(1, 1, bias_attr=paddle.ParamAttr(initializer=init.Constant(5)))
    finally:
        init.set_global_initializer(None)
    assert (layer.weight.item(), layer.bias.item()) == (2, 5)
    assert paddle.nn.Linear(1, 1).bias.item() == 0


def test_gains():
    assert init.calculate_gain("conv_transpose2d") == 1
    assert init.calculate_gain("tanh") == 5 / 3
    assert init.calculate_gain("leaky_relu") == pytest.approx(math.sqrt(2 / 1.0001))


@pytest.mark.parametrize(
    ("error", "attempt"),
    [
        (ValueError, lambda: init.calculate_gain("gelu")),
        (ValueError, lambda: init.Normal(1 + 2j)),
        (ValueError, lambda: init.KaimingNormal(mode="fan_sum")),
        (ValueError, lambda: init.KaimingNormal(fan_in=3, mode="fan_out")),
        (ValueError, lambda: make(init.Bilinear(), [1, 1, 2, 3])),
        (AssertionError, lambda: init.Uniform(1, 0)),
        (AssertionError, lambda: make(init.Orthogonal(), [3])),
        (AssertionError, lambda: make(init.Dirac(2), [3, 1, 1])),
        (TypeError, lambda: make(init.Uniform(), [2], "int32")),
        (TypeError, lambda: init.Assign(3)),
        (TypeError, lambda: init.set_global_initializer(0.5)),
    ],
)
def test_refusals(error, attempt):
    with pytest.raises(error):
        attempt()


@pytest.mark.parametrize(("version", "repeats"), [("3.3", False), ("2.6", True)])
def test_the_programs_seed_reaches_eager_layers_only_before_pir(paddle_version, version, repeats):
    paddle_version(version)
    paddle.static.default_main_program().random_seed = 3
    first, second = (paddle.nn.Linear(2, 2).weight.tolist() for _ in range(2))
    assert (first == second) is repeats
