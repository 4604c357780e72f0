"""What paddleshim assumes of CUDA and of Apple's GPUs, with the absent devices mocked."""

import runpy
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch

import paddleshim as paddle
from paddleshim._core import place
from paddleshim._kernels import recomputation
from paddleshim._runtime import compiled
from paddleshim.device import selection

TORCHRUN = {"TORCHELASTIC_RUN_ID": "job", "RANK": "6", "LOCAL_RANK": "2"}


@pytest.fixture
def machine(monkeypatch):
    """Gives a function that makes torch show these GPUs, and returns the device to start on."""

    def show(kind, count, **environment):
        monkeypatch.delenv("PADDLESHIM_DEVICE", raising=False)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device(kind))
        monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
        monkeypatch.setattr(torch.accelerator, "device_count", lambda: count)
        monkeypatch.setattr(torch.accelerator, "set_device_index", lambda device: None)
        first = runpy.run_path(place.__file__)["current_device"]()
        for module in (place, selection, recomputation):
            monkeypatch.setattr(module, "GPU", kind)
        monkeypatch.setattr(place, "_current", first)
        return str(first)

    return show


@pytest.mark.parametrize(
    ("count", "environment", "own"),
    [(4, {}, 0), (4, {"FLAGS_selected_gpus": "3"}, 3), (4, TORCHRUN, 2), (1, TORCHRUN, 0)],
)
def test_gpu_means_the_launchers_in_every_thread(machine, count, environment, own):
    """PaddleSeg builds its model between `set_device("gpu")` and `fleet.init`."""
    assert machine("cuda", count, **environment) == f"cuda:{own}"
    paddle.set_device("cpu")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(paddle.set_device, "gpu").result()
    assert paddle.get_device() == f"gpu:{paddle.distributed.ParallelEnv().dev_id}" == f"gpu:{own}"


def test_a_mac_starts_on_the_cpu_and_may_ask_for_its_gpu(machine):
    assert machine("mps", 1) == "cpu"
    assert paddle.device.cuda.device_count() == 0
    assert paddle.set_device("gpu").is_gpu_place()
    assert (place.current_device().type, paddle.device.cuda.device_count()) == ("mps", 1)
    assert (paddle.is_compiled_with_cuda(), paddle.get_cudnn_version()) == (False, None)


def test_a_mac_keeps_its_gpus_random_state(machine, monkeypatch):
    """Otherwise `recompute` draws a second dropout mask, and the gradient is silently wrong."""
    machine("mps", 1)
    paddle.set_device("gpu")
    generator = torch.Generator()
    monkeypatch.setattr(torch.mps, "_get_default_mps_generator", lambda: generator)
    x = torch.ones(8, requires_grad=True)
    y = recomputation.replayed(lambda: x * torch.rand(8, generator=generator))
    state = paddle.get_rng_state()
    y.sum().backward()
    assert torch.equal(x.grad, y) and paddle.get_rng_state() == state
    drawn = torch.rand(8, generator=generator)
    paddle.set_rng_state(state)
    assert torch.equal(torch.rand(8, generator=generator), drawn)


def exported(folder, function, shape):
    paddle.jit.save(function, folder / "m", [paddle.static.InputSpec(shape)])
    return paddle.inference.Config(folder, "m")


def test_a_cpu_predictor_leaves_the_gpu_alone(tmp_path, monkeypatch):
    conv, x = paddle.nn.Conv2D(3, 4, 3), paddle.ones([1, 3, 8, 8])
    config = exported(tmp_path, lambda x: conv(x) + paddle.full([1], 3.0), x.shape)
    expected = conv(x).numpy() + 3
    monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: pytest.fail("it started CUDA"))
    monkeypatch.setattr(place, "_current", torch.device("cuda", 0))
    predictor = paddle.inference.create_predictor(config)
    np.testing.assert_allclose(predictor.run([x])[0].numpy(), expected, atol=1e-5)


def test_clones_of_a_predictor_do_not_share_a_cuda_graph(tmp_path, monkeypatch):
    """A graph has one set of buffers, and torch takes no lock around a replay."""
    replayers = set()

    def compile(graph, options, **_):
        def replay(*inputs):
            replayers.add(threading.current_thread())
            return graph(*inputs)

        return replay if options["triton.cudagraphs"] else graph

    config = exported(tmp_path, lambda x: x * 2, [2])
    monkeypatch.setenv("PADDLESHIM_COMPILE", "1")
    monkeypatch.setattr(torch, "compile", compile)
    monkeypatch.setattr(compiled, "current_device", lambda: torch.device("cuda", 0))
    predictors = paddle.inference.PredictorPool(config, 2)

    def serve(index):
        x = paddle.full([2], index + 1.0)
        return [predictors.retrieve(index).run([x])[0].tolist() for _ in range(3)][-1]

    assert serve(0) == [2, 2]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(serve, range(2))) == [[2, 2], [4, 4]]
    assert replayers == {threading.main_thread()}


@pytest.mark.parametrize("momentum", [0.0, 0.9, 1.0])
@pytest.mark.parametrize("shape", [[2, 3], [4, 3, 5, 5]])
def test_a_gpus_way_to_track_statistics_gives_the_cpus(monkeypatch, momentum, shape):
    batches = [paddle.randn(shape) * 3 + 2 for _ in range(3)]

    def train():
        norm = paddle.nn.BatchNorm(3, momentum=momentum)
        (loss := sum((norm(x) * x).sum() for x in batches)).backward()
        return loss, norm.weight.grad, norm._mean, norm._variance

    expected = train()
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    for got, wanted in zip(train(), expected, strict=True):
        np.testing.assert_allclose(got.numpy(), wanted.numpy(), rtol=1e-5)


def test_flags_choose_tf32(request):
    flags = {"FLAGS_cublas_allow_tf32": True, "FLAGS_cudnn_allow_tf32": False}
    request.addfinalizer(partial(paddle.set_flags, paddle.get_flags(list(flags))))
    paddle.set_flags(flags)
    assert paddle.get_flags(list(flags)) == flags
    assert torch.backends.cuda.matmul.allow_tf32 and not torch.backends.cudnn.allow_tf32
