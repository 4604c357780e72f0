"""`paddle.inference`, on a model that Paddle wrote."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from paddle_files import FOLDERS, PADDLE_3

import paddleshim as paddle
from paddleshim import inference
from paddleshim._kernels import torch_private

ARRAYS = np.load(PADDLE_3 / "cnn.npz")


def config(suffix="json"):
    return inference.Config(FOLDERS[suffix] / f"cnn.{suffix}", FOLDERS[suffix] / "cnn.pdiparams")


def from_memory():
    program, parameters = ((PADDLE_3 / name).read_bytes() for name in ("cnn.json", "cnn.pdiparams"))
    made = inference.Config()
    made.set_model_buffer(program, len(program), parameters, len(parameters))
    return made


@pytest.mark.parametrize(
    "make",
    [config, lambda: config("pdmodel"), lambda: inference.Config(PADDLE_3, "cnn"), from_memory],
)
def test_handles(make):
    options = make()
    options.enable_mkldnn(), options.enable_memory_optim(), options.switch_ir_optim(False)
    predictor = inference.create_predictor(options)
    feed = predictor.get_input_handle(predictor.get_input_names()[0])
    scores, labels = map(predictor.get_output_handle, predictor.get_output_names())
    images = ARRAYS["run0_in0"].copy()
    feed.copy_from_cpu(images)
    images[:] = 0
    predictor.run()
    np.testing.assert_allclose(scores.copy_to_cpu(), ARRAYS["run0_out0"], atol=1e-6)
    assert (labels.type(), labels.shape()) == (inference.DataType.INT64, [len(images)])


def test_a_clone_has_its_own_handles_and_takes_tensors():
    pool = inference.PredictorPool(config(), 2)
    scores, _ = pool.retrieve(1).run([paddle.to_tensor(ARRAYS["run0_in0"])])
    np.testing.assert_allclose(scores, ARRAYS["run0_out0"], atol=1e-6)
    with pytest.raises(RuntimeError, match="holds no data"):
        pool.retrieve(0).run()


def test_other_sizes_than_were_saved_and_no_parameters(tmp_path):
    paddle.jit.save(lambda x: x.sum(1), tmp_path / "m", [paddle.ones([1, 2])])
    predictor = inference.create_predictor(inference.Config(tmp_path, "m"))
    assert predictor.run([paddle.ones([2, 3])])[0].tolist() == [3, 3]


def test_what_would_change_numbers_is_refused():
    with pytest.raises(NotImplementedError, match="Int8"):
        config().enable_tensorrt_engine(precision_mode=inference.Config.Precision.Int8)
    with pytest.raises(RuntimeError, match="Cannot open"):
        inference.create_predictor(inference.Config("missing.json", "missing.pdiparams"))


@pytest.mark.parametrize("folded", [True, False])
def test_folding_keeps_results_that_are_shared(tmp_path, folded):
    nn, x = paddle.nn, paddle.randn([2, 3, 5, 5])
    conv, plain, shared = nn.Conv2D(3, 3, 3, padding=1), nn.BatchNorm2D(3), nn.BatchNorm2D(3)
    for norm in (plain, shared):
        norm(x * 9 + 5), norm.eval()

    def model(x):
        fetched = conv(x)
        y = plain(conv(shared(conv(shared(fetched)))))
        return fetched, y, nn.functional.max_pool2d(y, 2).flatten(1)

    paddle.jit.save(model, tmp_path / "m", [x])
    options = inference.Config(tmp_path, "m")
    options.switch_ir_optim(folded)
    for got, expected in zip(inference.create_predictor(options).run([x]), model(x), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-5)


@pytest.mark.parametrize("gpu", [False, pytest.param(True, marks=pytest.mark.cuda)])
def test_folded_and_fused_convolutions_at_changing_sizes(tmp_path, gpu):
    nn, F = paddle.nn, paddle.nn.functional
    first, point = nn.Conv2D(3, 8, 3, 2, 1, bias_attr=False), nn.Conv2D(8, 8, 1)
    depthwise, up = nn.Conv2D(8, 8, 3, 1, 2, 2, 8), nn.Conv2DTranspose(8, 4, 2, 2)
    norms = [nn.BatchNorm2D(channels) for channels in (8, 8, 4)]
    for norm in norms:
        norm(paddle.randn([2, len(norm.weight), 3, 3]) * 9 + 5), norm.eval()
    gain, shift = paddle.create_parameter([1], "float32"), paddle.randn([8, 1, 1])

    def model(x):
        y = F.hardswish(gain * norms[0](first(x)) + shift)
        y = point(gain * y + shift)  # no padding, so this folds forwards
        y = F.relu6(depthwise(norms[1](F.silu(y)) * 0.5 + shift))
        y = F.relu(y + point(y))
        pooled = point(y.mean([2, 3], keepdim=True)) + y  # a residual that broadcasts
        return F.sigmoid(norms[2](up(pooled))), y

    paddle.jit.save(model, tmp_path / "m", [paddle.static.InputSpec([None, 3, None, None])])
    options = inference.Config(tmp_path, "m")
    if gpu:
        options.enable_use_gpu(64)
    predictor = inference.create_predictor(options)
    for shape in ([1, 3, 9, 12], [2, 3, 2, 2], [3, 3, 20, 7]):
        x = paddle.randn(shape)
        for got, expected in zip(predictor.run([x]), model(x), strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-4)
    with pytest.raises(ValueError, match="channels"):
        predictor.run([paddle.ones([1, 4, 8, 8])])


def test_a_filter_serves_sizes_that_want_other_layouts(tmp_path):
    conv = paddle.nn.Conv2D(384, 384, 1)
    paddle.jit.save(conv, tmp_path / "m", [paddle.static.InputSpec([None, 384, None, None])])
    predictor = inference.create_predictor(inference.Config(tmp_path, "m"))
    for size in [(10, 20), (11, 19), (1, 1), (10, 20), (13, 17)]:
        x = paddle.randn([1, 384, *size])
        np.testing.assert_allclose(predictor.run([x])[0], conv(x), atol=1e-4)


def test_loading_a_convolutional_model_leaves_torchs_compiler_alone(tmp_path):
    net = paddle.vision.models.resnet18()
    paddle.jit.save(net, tmp_path / "m", [paddle.static.InputSpec([None, 3, None, None])])
    script = (
        "import sys, paddleshim.inference as i; i.create_predictor(i.Config(sys.argv[1], 'm'));"
        "print({'torch._dynamo', 'sympy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]).strip() == b"set()"


@pytest.mark.parametrize("suffix", ["json", "pdmodel"])
def test_converting_to_half_precision(tmp_path, suffix):
    source = FOLDERS[suffix] / f"cnn.{suffix}", FOLDERS[suffix] / "cnn.pdiparams"
    target = str(tmp_path / f"half.{suffix}"), str(tmp_path / "half.pdiparams")
    choices = inference.PrecisionType.Half, inference.PlaceType.GPU
    inference.convert_to_mixed_precision(*source, *target, *choices)
    assert Path(target[1]).stat().st_size < 0.8 * source[1].stat().st_size
    predictor = inference.create_predictor(inference.Config(*target))
    scores, _ = predictor.run([paddle.to_tensor(ARRAYS["run0_in0"])])
    assert scores.dtype == paddle.float32
    assert 0 < np.abs(scores.numpy() - ARRAYS["run0_out0"]).max() < 1e-2
    with pytest.raises(NotImplementedError, match="keep_io_types"):
        inference.convert_to_mixed_precision(*source, *target, *choices, keep_io_types=False)


@pytest.mark.parametrize("supported", [True, False])
@pytest.mark.filterwarnings("ignore:this processor has no bfloat16")
def test_bfloat16_runs_where_the_processor_has_it(monkeypatch, supported):
    monkeypatch.setattr(torch_private, "has_onednn_bfloat16", lambda: supported)
    (asked := config()).enable_mkldnn_bfloat16()
    scores, _ = inference.create_predictor(asked).run([paddle.to_tensor(ARRAYS["run0_in0"])])
    error = np.abs(scores.numpy() - ARRAYS["run0_out0"]).max()
    assert scores.dtype == paddle.float32
    assert 1e-5 < error < 5e-2 if supported else error < 1e-5
