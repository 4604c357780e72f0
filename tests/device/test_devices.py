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
