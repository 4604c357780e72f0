"""Sizes at which oneDNN multiplies matrices where torch's BLAS is slow, against torch's own."""

import shutil
import warnings

import pytest
import torch

import paddleshim as paddle
import paddleshim.nn.functional as F
from paddleshim._core.tensor import wrap
from paddleshim._kernels import cpu_products, torch_private

pytestmark = pytest.mark.skipif(not torch_private.has_onednn(), reason="torch has no oneDNN")


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    """The shapes of the left factors that reached oneDNN."""
    linear, seen = torch_private.onednn_linear, []
    monkeypatch.setattr(cpu_products, "SLOW_BLAS", True)
    monkeypatch.setattr(cpu_products, "_sizes", set())
    monkeypatch.setattr(
        torch_private, "onednn_linear", lambda x, *rest: seen.append(x.shape) or linear(x, *rest)
    )
    return seen


def operands(rows=(300,)):
    return [torch.randn(*rows, 200), torch.randn(200, 150) / 14, torch.randn(150)]


def ours(*tensors):
    return F.linear(*map(wrap, tensors))._t


def theirs(x, y, bias=0):
    return x @ y + bias


def close(got, want):
    for a, b in zip(got, want, strict=True):
        torch.testing.assert_close(a, b, rtol=0, atol=2e-5 * float(b.detach().abs().max()))


@pytest.mark.parametrize("rows", [(300,), (3, 4, 25)], ids=str)
@pytest.mark.parametrize("wanted", [(0, 1, 2), (0,), (1,), (2,)], ids=str)
def test_values_and_gradients(rows, wanted, calls):
    tensors = operands(rows)
    inputs = [tensors[at].requires_grad_() for at in wanted]

    def results(linear):
        y = linear(*tensors).mul_(2)
        return y, *torch.autograd.grad(y.sin().sum(), inputs)

    close(results(ours), results(theirs))
    assert len(calls) == 1 + len({0, 1} & {*wanted})


@pytest.mark.parametrize("leaves", [True, False])
@pytest.mark.parametrize("at", range(3))
def test_only_the_gradient_that_is_asked_for_is_computed(at, leaves, calls):
    tensors = [
        tensor.requires_grad_() if leaves else tensor.requires_grad_() * 2 for tensor in operands()
    ]
    close(*(torch.autograd.grad(f(*tensors).sin().sum(), tensors[at]) for f in (ours, theirs)))
    assert len(calls) == (1 if at == 2 else 2)


def test_backward_fills_every_gradient():
    def gradients(linear, tensors):
        linear(*(tensor.requires_grad_() for tensor in tensors)).sin().sum().backward()
        return [tensor.grad for tensor in tensors]

    for given in (operands(), operands()[:2]):
        close(*(gradients(f, [tensor.clone() for tensor in given]) for f in (ours, theirs)))


def test_a_gradient_that_was_cut_off_stays_absent():
    inputs = [tensor.requires_grad_() for tensor in operands()]
    y = ours(*inputs).clone()
    y.grad_fn.register_hook(lambda *_: (None,))
    assert torch.autograd.grad(y.sum(), inputs, allow_unused=True) == (None, None, None)


LAYOUTS = {
    "transposed": lambda t: t.t().contiguous().t(),
    "strided": lambda t: torch.stack([t, t + 1], -1)[..., 0],
    "sliced": lambda t: torch.cat([t + 1, t], -1)[..., t.shape[-1] :],
    "expanded": lambda t: t[:1].expand(t.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("at", range(3))
def test_operands_in_any_layout(layout, at, calls):
    tensors = operands()
    tensors[at] = LAYOUTS[layout](tensors[at])
    close([ours(*tensors)], [theirs(*tensors)])
    assert calls


def test_second_batched_and_forward_derivatives(calls):
    inputs = [tensor.requires_grad_() for tensor in operands()]

    def results(linear):
        y = linear(*inputs).tanh()
        seeds = torch.stack([y, y.square()]).detach()
        batched = torch.autograd.grad(y, inputs, seeds, True, is_grads_batched=True)
        first = torch.autograd.grad(y.sum(), inputs, create_graph=True)
        second = torch.autograd.grad(sum(g.square().sum() for g in first), inputs)
        return *batched, *second, torch.func.jvp(linear, (*inputs,), (*inputs,))[1]

    close(results(ours), results(theirs))
    assert calls


def test_matmul_without_gradients(calls):
    x, y, _ = operands((2, 150))
    with paddle.no_grad():
        got = paddle.matmul(wrap(x), wrap(y.T.contiguous().requires_grad_()), transpose_y=True)
    close([got._t], [x @ y])
    assert got.stop_gradient and calls


@pytest.mark.skipif(not shutil.which("g++"), reason="Inductor needs a C++ compiler")
def test_compiled_code_multiplies_with_onednn_too(monkeypatch, calls):
    monkeypatch.setenv("PADDLESHIM_COMPILE", "1")
    inputs = [tensor.requires_grad_() for tensor in operands()]
    compiled = paddle.jit.to_static(lambda *tensors: F.linear(*tensors).tanh())

    def results(y):
        return y, *torch.autograd.grad(y.square().sum(), inputs)

    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*runs uncompiled")
        for _ in range(3):
            calls.clear()
            y = compiled(*map(wrap, inputs))._t
            close(results(y), results(theirs(*inputs).tanh()))
    assert "Compiled" in y.grad_fn.name() and len(calls) == 3


def test_other_operands_are_left_to_torch(calls):
    x, y, bias = operands()
    for tensors in [(x.double(), y.double()), (x, y, bias[:1]), (x, y[None]), (x[:8], y, bias)]:
        close([ours(*tensors)], [theirs(*tensors)])
    with pytest.raises(ValueError, match="cannot be multiplied"):
        ours(x.view(150, 400), y)
    assert not calls


def test_only_the_first_sizes_get_onednn_and_they_keep_it(monkeypatch, calls):
    monkeypatch.setattr(cpu_products, "_MOST_SIZES", 2)
    for rows in (300, 301, 302, 300, 302):
        ours(*operands((rows,)))
    assert [shape[0] for shape in calls] == [300, 301, 300]


@pytest.mark.parametrize(("columns", "diverted"), [(4099, True), (4104, False), (1001, False)])
def test_with_avx2_only_long_rows_of_an_odd_length_go_there(monkeypatch, calls, columns, diverted):
    monkeypatch.setattr(cpu_products, "SLOW_BLAS", False)
    monkeypatch.setattr(cpu_products, "_MKL_ON_AMD", True)
    given = torch.randn(2, 100, 64), torch.randn(64, columns), torch.randn(columns)
    close([ours(*given)], [theirs(*given)])
    assert bool(calls) == diverted
