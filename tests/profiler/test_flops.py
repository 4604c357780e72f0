import pytest
import torch

import paddleshim as paddle
import paddleshim.nn.functional as F
from paddleshim import profiler
from paddleshim._kernels import cpu_products


def counted(work, **options):
    options = options or {"with_flops": True}
    with profiler.Profiler(on_trace_ready=lambda _: None, **options) as running:
        work()
    return sum(span.details.get("flops", 0) for span in running.profiler_result.spans)


@pytest.mark.parametrize("slow_blas", [False, True])
def test_a_large_product(monkeypatch, slow_blas):
    monkeypatch.setattr(cpu_products, "SLOW_BLAS", slow_blas)
    monkeypatch.setattr(cpu_products, "_sizes", set())
    x, y = paddle.ones([300, 200]), paddle.ones([200, 150])
    assert counted(lambda: x @ y) == 2 * 300 * 200 * 150
    assert counted(lambda: x @ y, record_shapes=True) == 0


@pytest.mark.parametrize(
    ("convolve", "x", "filter", "options"),
    [
        (F.conv1d, [2, 4, 9], [6, 4, 3], {"stride": 2}),
        (F.conv2d, [2, 4, 9, 8], [6, 2, 3, 2], {"stride": [2, 1], "padding": [1, 0], "groups": 2}),
        (F.conv2d, [2, 4, 9, 8], [6, 4, 3, 2], {"dilation": [1, 3]}),
        (F.conv3d, [1, 2, 4, 5, 6], [3, 2, 2, 2, 2], {}),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_result_of_a_convolution_takes_one_filter(convolve, x, filter, options, dtype):
    x, filter = paddle.ones(x, dtype), paddle.ones(filter, dtype)
    expected = 2 * convolve(x, filter, **options).size * filter[0].size
    assert counted(lambda: convolve(x, filter, **options)) == expected


@pytest.mark.parametrize(("convolve", "pixels"), [(F.conv2d, 4 * 4), (F.conv2d_transpose, 9 * 9)])
@pytest.mark.parametrize("gradients", [1, 2])
def test_each_gradient_of_a_convolution_costs_as_much_again(convolve, pixels, gradients):
    x, filter = paddle.ones([2, 4, 9, 9]), paddle.ones([4, 4, 3, 3])
    x.stop_gradient, filter.stop_gradient = gradients < 2, False
    found = counted(lambda: convolve(x, filter, stride=2).sum().backward())
    assert found == (1 + gradients) * 2 * (2 * pixels) * filter.size


def test_what_torch_counts_is_counted_once():
    x, filter = torch.ones(2, 4, 9, 9), torch.ones(6, 4, 3, 3)
    assert counted(lambda: torch.conv2d(x, filter)) == 2 * (2 * 7 * 7) * filter.numel()


@pytest.mark.parametrize(("filter", "stride"), [([3], 1), ([3, 3, 2, 2], 0), ([3, 3, 9, 2], 1)])
def test_a_refused_convolution_counts_nothing(filter, stride):
    def refused():
        operands = torch.ones(2, 3, 4, 4), torch.ones(filter), None
        with pytest.raises(RuntimeError):
            torch.convolution(*operands, [stride], [0], [1], False, [0], 1)

    assert counted(refused) == 0


def test_the_convolutions_of_a_predictor(tmp_path):
    class Block(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.down = paddle.nn.Conv2D(4, 8, 3, stride=2, padding=1)
            self.same = paddle.nn.Conv2D(8, 8, 3, padding=1, groups=2)

        def forward(self, x):
            x = F.relu(self.down(x))
            return F.relu(self.same(x) + x)

    spec = paddle.static.InputSpec([None, 4, 10, 10])
    paddle.jit.save(Block(), str(tmp_path / "block"), input_spec=[spec])
    config = paddle.inference.Config(str(tmp_path), "block")
    predictor, x = paddle.inference.create_predictor(config), paddle.ones([2, 4, 10, 10])
    assert counted(lambda: predictor.run([x])) == 2 * (2 * 5 * 5) * 2 * (8 * 4 * 3 * 3)
