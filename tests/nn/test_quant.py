"""Weight-only quantisation."""

import zlib

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim.nn.quant import weight_dequantize, weight_only_linear, weight_quantize

#: Each ends with the checksum of the weight and scale that Paddle 3.3.1 gives, with `arch=80`.
CASES = [
    ("float16", 8, -1, (192, 48), 4099256431),
    ("float16", 4, -1, (64, 16), 2556628335),
    ("bfloat16", 8, 64, (128, 16), 3758334408),
    ("bfloat16", 4, 128, (256, 32), 2197811687),
]


@pytest.mark.parametrize(("dtype", "bits", "group", "shape", "checksum"), CASES)
def test_paddles_bytes_and_the_way_back(dtype, bits, group, shape, checksum):
    array = np.random.RandomState(0).randn(*shape).astype("float32")
    array[:, 0], array[:, 1] = 0, np.arange(shape[0]) % 14 - 6.5  # no scale, and ties
    array[::64, 1] = 2 ** (bits - 1) - 1
    algo = f"weight_only_int{bits}"
    packed, scale = weight_quantize(paddle.to_tensor(array).astype(dtype), algo, 80, group)
    assert packed.shape == [shape[1] * bits // 8, shape[0]]
    assert weight_dequantize(packed, scale, algo, dtype, group).dtype == getattr(paddle, dtype)
    scale = scale.astype("float32")
    assert zlib.crc32(packed.numpy().tobytes() + scale.numpy().tobytes()) == checksum

    weight = weight_dequantize(packed, scale, algo, group_size=group)
    steps = scale.numpy().reshape(-1, shape[1]).max(0)
    assert (abs(weight.numpy() - array) <= steps / 2 + abs(array) / 128).all()
    x, bias = paddle.rand([2, shape[0]]), paddle.rand([shape[1]])
    y = weight_only_linear(x, packed, bias, scale, f"int{bits}", group_size=group)
    np.testing.assert_allclose(y, x @ weight + bias, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("rows", "options", "error"),
    [
        (64, {"algo": "w4a8"}, NotImplementedError),
        (64, {"arch": 70}, NotImplementedError),
        (64, {"group_size": 128}, ValueError),
        (60, {}, ValueError),
    ],
)
def test_other_forms_are_refused(rows, options, error):
    with pytest.raises(error):
        weight_quantize(paddle.ones([rows, 16], "float16"), **options)


def test_llm_int8_keeps_features_with_outliers_exact():
    weight, x = paddle.randn([8, 3]), paddle.randn([2, 4, 8])
    x[0, 0, 5] = 1000
    levels, scale = weight_quantize(weight, "llm.int8")
    restored = levels.T.astype("float32") * scale
    np.testing.assert_allclose(restored, weight, atol=scale.max().item() / 2)
    y = paddle.nn.quant.llm_int8_linear(x, levels, paddle.ones([3]), scale)
    np.testing.assert_allclose(y, x @ restored + 1, atol=0.08)
