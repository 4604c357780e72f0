"""The quantisation that PaddleSlim calls. The answers are Paddle 2.6.2's."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import nn, quantization
from paddleshim.static.quantization import PostTrainingQuantization

SAMPLES = np.random.RandomState(0).randn(8, 2, 6, 6).astype("float32")
SAMPLES[4:] *= 2
SPEC = [paddle.static.InputSpec([None, 2, 6, 6], name="x")]


def network():
    layers = nn.Conv2D(2, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.Flatten(), nn.Linear(64, 2)
    net, random = nn.Sequential(*layers), np.random.RandomState(1)
    for key, tensor in net.state_dict().items():
        values = random.randn(*tensor.shape).astype("float32")
        tensor.set_value(abs(values) if "variance" in key else values)
    return net


def after_training(prefix, **options):
    net, aware = network(), quantization.ImperativeQuantAware(**options)
    aware.quantize(net)(paddle.to_tensor(SAMPLES))
    aware.save_quantized_model(net, prefix, SPEC)


def by_watching(prefix, quantizer, fuse=False):
    config = quantization.PTQConfig(quantizer(), quantization.PerChannelAbsmaxQuantizer())
    net, watcher = network(), quantization.ImperativePTQ(config)
    net.eval()
    net = watcher.quantize(net, fuse=fuse, fuse_list=[["0", "1"]])
    for batch in (SAMPLES[:4], SAMPLES[4:]):
        net(paddle.to_tensor(batch))
    watcher.save_quantized_model(net, prefix, SPEC)


def from_file(prefix, **options):
    paddle.jit.save(network(), f"{prefix}_float/model", SPEC)
    paddle.enable_static()
    x = paddle.static.data("x", [None, 2, 6, 6])
    loader = paddle.io.DataLoader(
        list(SAMPLES), [x], paddle.CPUPlace(), return_list=False, batch_size=4
    )
    files = {"model_filename": "model.pdmodel", "params_filename": "model.pdiparams"}
    executor = paddle.static.Executor()
    job = PostTrainingQuantization(
        executor, f"{prefix}_float", data_loader=loader, **files, **options
    )
    job.quantize()
    job.save_quantized_model(prefix.rpartition("/")[0])


def result(prefix):
    paddle.enable_static()
    executor = paddle.static.Executor()
    program, _, fetches = paddle.static.load_inference_model(prefix, executor)
    return executor.run(program, {"x": SAMPLES[7:]}, fetches)[0][0]


FULLY_ROUNDED = [-50.72158, 56.57407]
CASES = [
    (after_training, {}, [-5.6113, 7.685]),
    (
        after_training,
        {"weight_quantize_type": "channel_wise_abs_max", "onnx_format": True},
        [-5.5073, 7.7102],
    ),
    (by_watching, {"quantizer": quantization.AbsmaxQuantizer}, [-48.5053, 55.679]),
    (by_watching, {"quantizer": quantization.HistQuantizer}, [-48.4606, 56.4271]),
    (by_watching, {"quantizer": quantization.KLQuantizer, "fuse": True}, [-48.6703, 55.2559]),
    (from_file, {"algo": "abs_max", "is_full_quantize": True}, FULLY_ROUNDED),
    (from_file, {"algo": "abs_max", "is_full_quantize": True, "onnx_format": True}, FULLY_ROUNDED),
    (from_file, {"algo": "KL"}, [-48.1952, 55.1587]),
    (from_file, {"algo": "hist", "hist_percent": 0.99, "onnx_format": True}, [-47.6294, 52.7714]),
    (from_file, {"algo": "avg", "weight_quantize_type": "abs_max"}, [-45.9575, 52.0891]),
    (
        from_file,
        {"algo": "mse", "onnx_format": True, "activation_bits": 6, "weight_bits": 6},
        [-21.6362, 43.3575],
    ),
    (
        from_file,
        {"algo": "emd", "quantizable_op_type": ["matmul_v2"], "onnx_format": True},
        [-32.6794, 31.6717],
    ),
]


@pytest.mark.parametrize(("quantise", "options", "expected"), CASES)
def test_the_saved_model_rounds_as_paddles(tmp_path, paddle_version, quantise, options, expected):
    paddle_version("2.6")
    quantise(prefix := (tmp_path / "model").as_posix(), **options)
    np.testing.assert_allclose(result(prefix), expected, rtol=1e-4)


@pytest.mark.parametrize("options", [{"algo": "ptf"}, {"bias_correction": True}])
def test_what_is_not_implemented_is_refused(options):
    with pytest.raises(NotImplementedError, match=next(iter(options))):
        PostTrainingQuantization(None, "model", data_loader=[], **options)


def test_a_model_that_paddle_quantised(tmp_path):
    """Paddle 2.6.2 wrote it by `from_file`, with `is_full_quantize` and `onnx_format`."""
    shutil.unpack_archive(Path(__file__).with_name("paddles_own.tar.xz"), tmp_path)
    np.testing.assert_allclose(result((tmp_path / "model").as_posix()), FULLY_ROUNDED, rtol=1e-4)
