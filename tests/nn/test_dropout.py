import numpy as np
import pytest

import paddleshim as paddle
import paddleshim.nn.functional as F
from paddleshim import nn
from paddleshim._kernels import dropout, generators


@pytest.mark.parametrize(("mode", "kept"), [("upscale_in_train", 4 / 3), ("downscale_in_infer", 1)])
@pytest.mark.parametrize("inplace", [False, True])
def test_rate_scale_and_gradient(mode, kept, inplace):
    x = paddle.ones([100, 100])
    x.stop_gradient = False
    operand = x * 1
    y = F.dropout(operand, 0.25, mode=mode, inplace=inplace)
    y.backward()
    assert (y is operand) == inplace
    np.testing.assert_allclose(np.unique(y.numpy()), [0, kept], rtol=1e-6)
    assert (y.numpy() == 0).mean() == pytest.approx(0.25, abs=0.02)
    np.testing.assert_array_equal(x.grad.numpy(), y.numpy())


@pytest.mark.parametrize(
    ("layer", "shape", "varying"),
    [
        (lambda: nn.Dropout(axis=1), [3, 40, 3], [1]),
        (lambda: nn.Dropout(axis=[0, 2]), [8, 3, 8], [0, 2]),
        (lambda: F.dropout1d, [3, 40, 3], [1]),
        (lambda: F.dropout1d, [40, 3], [0]),
        (nn.Dropout2D, [8, 8, 2, 2], [0, 1]),
        (lambda: nn.Dropout2D(data_format="NHWC"), [8, 2, 2, 8], [0, 3]),
        (nn.Dropout3D, [8, 8, 2, 2, 2], [0, 1]),
        (nn.FeatureAlphaDropout, [8, 8, 3], [0, 1]),
    ],
)
def test_whole_slices_are_dropped(layer, shape, varying):
    y = layer()(paddle.ones(shape)).numpy()
    assert [axis for axis in range(y.ndim) if np.ptp(y, axis).any()] == varying


def test_alpha_dropout_keeps_mean_and_variance():
    y = nn.AlphaDropout(0.3)(paddle.randn([200, 200])).numpy()
    assert (y.mean(), y.std()) == pytest.approx((0, 1), abs=0.02)


def test_random_activations():
    slopes = -nn.RReLU(0.2, 0.4)(-paddle.ones([1000])).numpy()
    assert (slopes.min(), slopes.mean(), slopes.max()) == pytest.approx((0.2, 0.3, 0.4), abs=0.01)
    logits = paddle.log(paddle.to_tensor([[0.2, 0.8]] * 4000))
    samples = F.gumbel_softmax(logits, hard=True).numpy()
    assert samples.mean(0) == pytest.approx([0.2, 0.8], abs=0.03)


def test_a_test_program_does_not_drop(static):
    x = paddle.static.data("x", [None, 50])
    y, feed = nn.Dropout()(x), {"x": np.ones([2, 50], "float32")}
    assert not static(y, **feed).all()
    program = paddle.static.default_main_program().clone(for_test=True)
    np.testing.assert_array_equal(paddle.static.Executor().run(program, feed, [y])[0], feed["x"])


def test_generators_with_one_seed_agree_run_after_run(static):
    x = paddle.static.data("x", [100])
    for name in "ab":
        generators.set_random_seed_generator(name, 7)
    ys = [dropout.dropout(x, rng_name="a"), F.dropout(x), dropout.dropout(x, rng_name="b")]
    first, second = (static(ys, x=np.ones(100, "float32")) for _ in range(2))
    for a, unnamed, b in (first, second):
        assert (a == b).all() and (a != unnamed).any()
    assert (first[0] != second[0]).any()


def test_a_fixed_seed_repeats_the_mask():
    masks = [dropout.dropout(paddle.ones([100]), seed=seed).tolist() for seed in (1, 1, 2)]
    assert masks[0] == masks[1] != masks[2]


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda x: F.dropout(x, 1.5)),
        (TypeError, lambda x: F.dropout(x, "0.5")),
        (ValueError, lambda x: F.dropout(x, mode="upscale")),
        (ValueError, lambda x: F.dropout(x, axis=2)),
        (ValueError, F.dropout2d),
        (RuntimeError, lambda x: dropout.dropout(x, rng_name="never set")),
    ],
)
def test_bad_arguments(error, call):
    with pytest.raises(error):
        call(paddle.ones([2, 2]))


def test_a_seeded_program_fixes_the_mask():
    x = paddle.ones([64])
    paddle.static.default_main_program().random_seed = 5
    assert paddle.equal_all(*(paddle.nn.functional.dropout(x) for _ in range(2)))
