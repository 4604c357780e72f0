"""`out=`, and the keywords and names that Paddle 3 takes from torch."""

import numpy as np
import pytest

import paddleshim as paddle


@pytest.mark.parametrize("keyword", ["x", "input"])
def test_gradients_flow_through_out(keyword):
    x = paddle.to_tensor([0.5, 4.0], stop_gradient=False)
    out = paddle.empty_like(x)
    out.stop_gradient = False
    assert paddle.log(**{keyword: x}, out=out) is out
    out.sum().backward()
    np.testing.assert_allclose(out.numpy(), np.log([0.5, 4.0]), rtol=1e-6)
    assert x.grad.tolist() == [2, 0.25]


def test_out_takes_several_results_and_their_shapes():
    values, indices = paddle.empty([0]), paddle.empty([0], "int64")
    paddle.topk(paddle.to_tensor([1.0, 3.0, 2.0]), 2, out=(values, indices))
    assert (values.tolist(), indices.tolist()) == ([3, 2], [1, 2])


def test_out_is_positional_where_paddle_has_it_so():
    x, out = paddle.to_tensor([6, 3]), paddle.empty([2], "int64")
    assert paddle.bitwise_and(x, x - 1, out) is out
    assert out.tolist() == [4, 2]


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ("paddle.sub(input=x, other=x, alpha=2)", [[-1, -2], [-3, -4]]),
        ("paddle.pow(input=x, exponent=2)", [[1, 4], [9, 16]]),
        ("x.sum(dim=0, keepdim=True)", [[4, 6]]),
        ("x.clamp(max=2)", [[1, 2], [2, 2]]),
        ("paddle.where(x > 2, input=x, other=-x)", [[-1, -2], [3, 4]]),
        ("paddle.norm(A=x, ord=1, dim=1)", [3, 7]),
        ("paddle.median(input=x)", 2),
        ("x.topk(1, dim=0).values", [[3, 4]]),
        ("x.ge(x.t())", [[True, False], [True, True]]),
    ],
)
def test_torch_spellings(source, answer):
    x = paddle.to_tensor([[1.0, 2.0], [3.0, 4.0]])
    assert eval(source, {"paddle": paddle, "x": x}).tolist() == answer


def test_a_keyword_and_its_alias_may_not_both_be_given():
    with pytest.raises(ValueError, match="alias"):
        paddle.ones([2]).sum(axis=0, dim=0)


@pytest.mark.parametrize("name", ["max", "min", "sort"])
def test_dim_is_refused_where_torch_would_return_indices_too(name):
    with pytest.raises(TypeError, match="dim"):
        getattr(paddle.ones([2, 2]), name)(dim=0)
