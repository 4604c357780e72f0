"""Sizes at which convolution and pooling take other forms on the CPU, against torch's own."""

import pytest
import torch

import paddleshim.nn.functional as F
from paddleshim._core.tensor import wrap
from paddleshim._kernels import cpu_batch_norm, cpu_images, cpu_layouts

CONVOLUTIONS = [
    ("_PRODUCT", (3, 96, 3, 4), (128, 96, 3, 3), {"padding": 1}),
    ("_PRODUCT", (2, 96, 6, 5), (128, 96, 3, 2), {"stride": (2, 3), "padding": (0, 2)}),
    ("_PRODUCT", (3, 256, 2, 5), (256, 256, 1, 1), {}),
    ("_PRODUCT", (2, 256, 3, 3), (256, 256, 1, 1), {"stride": 2}),
    ("_REORDERED", (2, 64, 14, 15), (64, 64, 3, 3), {"padding": 1}),
    ("_REORDERED", (1, 64, 3, 200), (64, 64, 3, 3), {}),
    ("_WIDE_DEPTHWISE", (2, 48, 20, 21), (48, 1, 5, 5), {"padding": 2, "stride": 2, "groups": 48}),
    ("_WIDE_DEPTHWISE", (3, 30, 22, 19), (30, 1, 4, 7), {"stride": (3, 2), "groups": 30}),
    ("_WIDE_DEPTHWISE", (9, 500, 2, 3), (500, 1, 5, 5), {"padding": (2, 4), "groups": 500}),
]


@pytest.fixture(params=CONVOLUTIONS, ids=lambda row: f"{row[0]}{row[1]}")
def convolution(request, monkeypatch):
    """Ours, torch's, and their operands. Ours must take the form that the row names."""
    form, image, filter, options = request.param
    monkeypatch.setattr(cpu_images, "_HAS_AVX512", True)
    monkeypatch.setattr(cpu_images, "SLOW_BLAS", False)
    choose, chosen = cpu_images._form, []
    monkeypatch.setattr(cpu_images, "_form", lambda *a: chosen.append(choose(*a)) or chosen[-1])
    operands = [torch.randn(image), torch.randn(filter) / 30, torch.randn(filter[0])]
    yield (
        lambda *operands: F.conv2d(*map(wrap, operands), **options)._t,
        lambda *operands: torch.conv2d(*operands, **options),
        operands,
    )
    assert getattr(cpu_images, form) in chosen


def close(ours, theirs):
    for got, want in zip(ours, theirs, strict=True):
        torch.testing.assert_close(got, want, rtol=0, atol=2e-5 * float(want.detach().abs().max()))


@pytest.mark.parametrize("wanted", [(0, 1, 2), (0,), (1,), (2,)], ids=str)
def test_values_and_gradients(convolution, wanted):
    *forms, operands = convolution
    inputs = [operands[at].requires_grad_() for at in wanted]

    def results(convolve):
        y = convolve(*operands).mul_(2)
        return y, *torch.autograd.grad(y.sin().sum() + y.sum(), inputs)

    close(*map(results, forms))


def test_each_gradient_alone_and_all_by_backward(convolution):
    *forms, operands = convolution

    def results(convolve):
        inputs = [operand.clone().requires_grad_() for operand in operands[:2]]
        loss = convolve(*inputs).sin().sum()
        alone = [torch.autograd.grad(loss, x, retain_graph=True)[0] for x in inputs]
        loss.backward()
        return *alone, *(x.grad for x in inputs)

    close(*map(results, forms))


def test_second_and_batched_derivatives(convolution):
    *forms, operands = convolution
    inputs = [operand.requires_grad_() for operand in operands]

    def results(convolve):
        y = convolve(*inputs).tanh()
        seeds = torch.stack([y, y.square()]).detach()
        batched = torch.autograd.grad(y, inputs, seeds, True, is_grads_batched=True)
        first = torch.autograd.grad(y.sum(), inputs, create_graph=True)
        return *batched, *torch.autograd.grad(sum(g.square().sum() for g in first), inputs)

    close(*map(results, forms))


def test_a_filter_larger_than_the_image_is_refused():
    with pytest.raises((ValueError, RuntimeError), match="size"):
        F.conv2d(wrap(torch.ones(1, 128, 2, 2)), wrap(torch.ones(128, 128, 3, 3)))


@pytest.mark.parametrize("ceil_mode", [False, True])
def test_max_pooling_picks_torchs_element_among_ties(ceil_mode):
    x = torch.randn(2, 19, 32, 30).relu()
    x[0, :, :5, :5], x[1, 3, 7, 7] = -torch.inf, torch.nan
    assert cpu_images.pools_faster(x.requires_grad_())
    got, index = (t._t for t in F.max_pool2d(wrap(x), 3, 2, 1, True, ceil_mode))
    want, expected = torch.nn.functional.max_pool2d(x, 3, 2, 1, 1, ceil_mode, True)
    seed = torch.randn_like(want)
    torch.testing.assert_close(
        (got, index.long(), torch.autograd.grad(got, x, seed)),
        (want, expected, torch.autograd.grad(want, x, seed)),
        equal_nan=True,
    )


@pytest.mark.parametrize(
    ("shape", "shift", "quick"),
    [((4, 32, 32, 32), 1.0, True), ((1, 8, 130, 130), -2.0, True), ((4, 32, 32, 32), 1e3, False)],
)
def test_batch_norm_agrees_with_float64(shape, shift, quick):
    operands = [torch.randn(shape) + shift, torch.randn(shape[1]), torch.randn(shape[1])]
    assert (cpu_batch_norm.normalise(*operands, 1e-5) is not None) == quick
    seed, found = torch.randn(shape), []
    for dtype in (torch.float32, torch.float64):
        x, *weights = leaves = [t.to(dtype, copy=True).requires_grad_() for t in operands]
        state = [torch.ones(shape[1], dtype=dtype) for _ in range(2)]
        y = F.batch_norm(*map(wrap, (x, *state, *weights)), training=True)._t
        found.append([y, *state, *torch.autograd.grad(y, leaves, seed.to(dtype))])
    for got, want in zip(*found, strict=True):
        tolerance = (1e-5 if quick else 1e-3) * float(want.detach().abs().max())
        torch.testing.assert_close(got.double(), want, rtol=0, atol=tolerance)


@pytest.mark.parametrize("exclusive", [False, True])
def test_average_pooling(exclusive):
    x = torch.randn(2, 19, 32, 30)
    assert cpu_images.pools_faster(x)
    got = F.avg_pool2d(wrap(x), (3, 2), 2, 1, exclusive=exclusive)._t
    want = torch.nn.functional.avg_pool2d(x, (3, 2), 2, 1, count_include_pad=not exclusive)
    torch.testing.assert_close(got, want, check_stride=True)


@pytest.mark.parametrize(
    "shape", [(1, 19, 33, 31), (3, 700, 1, 9), (2, 3, 99, 99), (9, 2000, 1, 1), (0, 9, 9, 9)]
)
def test_changing_the_layout_keeps_every_pixel(shape, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    x = torch.randn(shape[0] + 1, *shape[1:])[1:]
    moved = cpu_layouts.channels_last(x)
    back = cpu_layouts.row_major(moved)
    assert moved.is_contiguous(memory_format=torch.channels_last)
    assert back.is_contiguous()
    assert torch.equal(moved, x)
    assert torch.equal(back, x)
