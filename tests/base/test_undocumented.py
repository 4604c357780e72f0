"""What packages rely on, though Paddle does not document it. The answers are Paddle 3.3.1's."""

import zlib

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim.distributed.fleet.utils import timer_helper
from paddleshim.framework import recall_error


def test_a_short_permutation_moves_the_leading_axes():
    x = paddle.arange(24.0).reshape([2, 3, 4])
    assert x.transpose([1, 0]).tolist() == x.transpose([1, 0, 2]).tolist()
    with pytest.raises(ValueError):  # Paddle repeats an axis, and reads out of bounds
        x.transpose([2, 0])


def test_frombuffer_shares_a_buffer_that_can_be_written():
    buffer = bytearray(np.arange(4, dtype="float32").tobytes())
    shared = paddle.base.core.frombuffer(buffer, paddle.float32)
    part = paddle.base.core.frombuffer(bytes(buffer), paddle.float32, 2, 4)
    buffer[:4] = buffer[-4:]
    assert (shared.tolist(), part.tolist()) == ([3, 1, 2, 3], [1, 2])


def test_argsort_orders_ties_as_the_cpu_kernel_does():
    mask = paddle.to_tensor((np.arange(20) * 7 % 5 < 2).astype("int32")).cpu()
    assert mask.argsort(descending=True).tolist()[:9] == [0, 18, 3, 5, 15, 8, 10, 13, 19]
    assert mask.argsort(descending=True, stable=True).tolist()[:4] == [0, 3, 5, 8]
    random = np.random.RandomState(0)
    for shape, axis, checksums in (
        ((3, 300), 1, [1778193039, 2194546862]),
        ((40, 5, 2), 0, [1084736933, 1704422211]),
        ((4096,), 0, [1098987528, 2634200652]),
    ):
        values = random.randint(0, 7, shape).astype("float32")
        values.flat[3] = np.nan
        orders = (paddle.to_tensor(values).cpu().argsort(axis, down) for down in (False, True))
        assert [zlib.crc32(order.numpy().tobytes()) for order in orders] == checksums


def test_a_graph_can_be_walked_by_the_names_that_its_operators_show(paddle_version):
    paddle_version("2.6")
    layer = paddle.nn.Conv2D(1, 2, 1)
    paddle.enable_static()
    block = layer(paddle.static.data("x", [1, 1, 3, 3])).block
    conv, reshape, _ = block.ops
    assert all(block.has_var(name) for op in block.ops for name in op.output_arg_names)
    assert tuple(block.var(conv.output("Output")[0]).shape) == (1, 2, 3, 3)
    assert reshape.output_names == ["Out", "XShape"] and len(reshape.output("XShape")) == 1


def test_timers(monkeypatch):
    monkeypatch.setattr(timer_helper, "_GLOBAL_TIMERS", None)
    monkeypatch.setattr(timer_helper, "_now", iter(range(100)).__next__)
    with pytest.raises(AssertionError):
        timer_helper.get_timers()
    timer_helper.set_timers()
    timer_helper.get_timers()("step").start()
    timer = timer_helper.get_timers().timers["step"]
    assert [timer.elapsed(reset=False), timer.elapsed(), timer.elapsed()] == [1, 2, 1]


def test_the_text_for_a_loss_that_is_not_finite():
    texts = [recall_error.check_naninf(paddle.to_tensor(x)) for x in (1.0, np.inf, np.nan)]
    assert texts == [None, recall_error.LOSS_INF_ERROR, recall_error.LOSS_NAN_ERROR]
