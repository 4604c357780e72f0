"""`paddle.device`."""

import pytest
import torch

import paddleshim as paddle


def test_the_cpu():
    with paddle.device.device_guard("cpu"):
        assert paddle.set_device("cpu") == paddle.CPUPlace()
        assert (paddle.get_device(), paddle.get_device(paddle.ones([1]))) == ("cpu", -1)
    assert paddle.is_compiled_with_cuda() == torch.cuda.is_available()


@pytest.mark.parametrize("name", ["gpu:99", "npu", "cpu!", 1.5])
def test_a_device_that_is_not_there(name):
    before = paddle.get_device()
    with pytest.raises(ValueError):
        paddle.set_device(name)
    with pytest.raises(ValueError):
        paddle.device.cuda.memory_allocated(name)
    assert paddle.get_device() == before


@pytest.mark.cuda
def test_gpu_memory():
    with paddle.device.device_guard("gpu:0"):
        before = paddle.device.cuda.memory_allocated()
        x = paddle.ones([1024])
        paddle.device.synchronize()
        assert paddle.device.cuda.max_memory_allocated(x.place) >= before + 4096
        assert paddle.cuda.mem_get_info()[1] == paddle.cuda.get_device_properties().total_memory


def test_device_names():
    assert (paddle.device("cuda", 1), paddle.device("gpu").index) == ("cuda:1", 0)
    with paddle.device(paddle.CPUPlace()) as device:
        assert paddle.get_device() == paddle.device.get_default_device() == device.type == "cpu"
    with pytest.raises(ValueError, match="tpu"):
        paddle.device("tpu")
    with pytest.raises(TypeError, match="need a GPU"):
        paddle.device.Stream("cpu")


@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.cuda)])
def test_a_generator_goes_back(device):
    paddle.set_device(device)
    paddle.device.manual_seed(3)
    state, first = paddle.device.get_rng_state(), paddle.rand([4]).tolist()
    assert paddle.rand([4]).tolist() != first
    paddle.device.set_rng_state(state)
    assert paddle.rand([4]).tolist() == first


@pytest.mark.cuda
def test_streams_and_events():
    outer, side = paddle.device.current_stream(), paddle.device.Stream(priority=1)
    start, end = (paddle.device.Event(enable_timing=True) for _ in range(2))
    with paddle.device.stream_guard(side):
        assert paddle.device.current_stream() == side != outer
        start.record()
        total = paddle.ones([64, 64]).sum()
        end.record()
    outer.wait_stream(side)
    assert paddle.device.current_stream() == outer
    assert total.item() == 4096
    assert start.elapsed_time(end) > 0
    assert end.query() and side.query()
    assert paddle.device.get_stream_from_external(side.cuda_stream).cuda_stream == side.cuda_stream
