"""A built operator is an operator like any other."""

import gc
import inspect
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch

import paddleshim as paddle
from paddleshim import _C_ops
from paddleshim._core.autocast import Policy
from paddleshim._core.mode import mode
from paddleshim._core.tensor import wrap
from paddleshim._ops import schema
from paddleshim.static import InputSpec
from paddleshim.utils.cpp_extension import load

X = np.array([[-1.0, 0.5], [2.0, 0.25]], "float32")


def leaf(array=X):
    return paddle.to_tensor(array, stop_gradient=False)


def built(ops, x, y):
    total, count = ops.mix([ops.softcap(x, 2.0), y], x, [2.0, -1.0])
    ops.grow(total, y)
    return ops.mix([total], None, [0.5])[0] * count.astype("float32")


def formula(x, y):
    return paddle.exp(4 * paddle.tanh(x / 2) + x)


def with_gradients(function):
    x, y = leaf(), leaf(X.T.copy())
    out = function(x, y) + 0 * y
    return [t.numpy() for t in (out, *paddle.grad(out, [x, y]))]


def close(results, expected):
    np.testing.assert_allclose(results, expected, rtol=1e-5, atol=1e-4)


def test_eager_mode(ops):
    close(with_gradients(lambda x, y: built(ops, x, y)), with_gradients(formula))


def test_static_mode(ops, request):
    expected, run = with_gradients(formula), request.getfixturevalue("static")
    x, y = (paddle.static.data(name, [None, 2]) for name in "xy")
    x.stop_gradient = y.stop_gradient = False
    out = built(ops, x, y)
    assert out.shape == [-1, 2]
    assert "custom_op.softcap" in [op.name() for op in out.block.ops]
    close(run([out, *paddle.static.gradients(out, [x, y])], x=X, y=X.T.copy()), expected)


def test_its_gradient_shows_with_the_results_that_it_declares(ops, static):
    x, y, bias = feeds = [paddle.static.data(name, [2, 2]) for name in "xyb"]
    for feed in feeds:
        feed.stop_gradient = False
    paddle.static.append_backward(ops.mix([x, y], bias, [2.0, 3.0])[0])
    gradient, split = x.block.ops[-2:]
    assert (gradient.name(), split.name()) == ("custom_op.mix_grad", "builtin.split")
    found = static([gradient.result(0), *split.results()], x=X, y=X, b=X)
    assert [array[0, 0] for array in found] == [1, 2, 3]


@pytest.mark.parametrize("release", ["3.3", "2.6"])
def test_a_saved_model_runs_trains_and_predicts(ops, tmp_path, release, paddle_version):
    paddle_version(release)
    path, specs = str(tmp_path / "model"), [InputSpec([None, 2], name=name) for name in "xy"]
    paddle.jit.save(paddle.jit.to_static(lambda x, y: built(ops, x, y)), path, specs)
    expected = with_gradients(formula)
    close(with_gradients(paddle.jit.load(path)), expected)
    program = path + (".json" if release == "3.3" else ".pdmodel")
    predictor = paddle.inference.create_predictor(
        paddle.inference.Config(program, f"{path}.pdiparams")
    )
    close(predictor.run([paddle.to_tensor(X), paddle.to_tensor(X.T)])[0].numpy(), expected[0])


@pytest.mark.parametrize("release", ["3.3", "2.6"])
def test_a_model_names_the_operator_that_is_not_loaded(
    ops, tmp_path, release, paddle_version, monkeypatch
):
    paddle_version(release)
    path = str(tmp_path / "model")
    paddle.jit.save(paddle.jit.to_static(lambda x: ops.softcap(x, 1.0)), path, [InputSpec([2])])
    monkeypatch.delitem(schema.SCHEMAS, "custom_op.softcap")
    monkeypatch.delitem(schema.LEGACY_SCHEMAS, "softcap")
    with pytest.raises(NotImplementedError, match=r"softcap\n.*import the module"):
        paddle.jit.load(path)


def test_it_does_not_replace_paddles_operator_of_its_name(ops, tmp_path):
    function = paddle.jit.to_static(lambda x: ops.relu(x) + _C_ops.relu(x))
    paddle.jit.save(function, str(tmp_path / "model"), [InputSpec([2])])
    assert paddle.jit.load(str(tmp_path / "model"))(leaf([-1.0, 1.0])).tolist() == [-1, 2]


def test_by_name(ops, request):
    x = paddle.to_tensor(X)
    total, count = _C_ops._run_custom_op("mix", [x], None, [2.0])
    assert (total.tolist(), count.item()) == ((2 * X).tolist(), 1)
    with pytest.raises(ValueError, match="no custom operator absent"):
        _C_ops._run_custom_op("absent", x)
    run = request.getfixturevalue("static")
    x = paddle.static.data("x", [2, 2])
    out = x.block.create_var(dtype="float32")
    x.block.append_op("softcap", {"X": x}, {"Out": out}, {"limit": 1.0})
    close(run([out], x=X)[0], np.tanh(X))


def test_arguments(ops):
    x = paddle.ones([1])
    assert str(inspect.signature(ops.mix)) == "(x, bias, weights)"
    assert ops.mix(weights=[3], bias=x, x=(x,))[0].tolist() == [4]
    for arguments, text in [
        (([x], x), "missing a required argument: 'weights'"),
        (([x], x, [1], 1), "too many"),
        ((x, x, [1]), "'x': must be a list of Tensors"),
        (([None], x, [1]), "'x': must be a Tensor"),
        (([x], 1.0, [1]), "'bias': must be a Tensor"),
    ]:
        with pytest.raises(TypeError, match=text):
            ops.mix(*arguments)
    with pytest.raises(ValueError, match="on the device meta"):
        ops.relu(wrap(torch.ones(1, device="meta")))
    with pytest.raises(TypeError, match=r"dtype torch.uint16"):
        ops.relu(wrap(torch.ones(1, dtype=torch.uint16)))


def test_a_result_shares_no_memory_with_an_input(ops):
    x = paddle.ones([2, 3])
    for result in (ops.relu(x), ops.evaluate(x, x, x, "unbind(x, 1)[2]")):
        result.zero_()
    assert x.min() == 1


def test_in_place_writes_into_the_memory_of_the_input(ops):
    x, y = paddle.zeros([2, 2]), paddle.to_tensor(X)
    address = x.data_ptr()
    assert ops.grow(x, y) is x
    assert x.data_ptr() == address
    ops.grow(x[:, 0], paddle.zeros([2]))
    close(x.numpy(), np.exp(np.stack([np.exp(X[:, 0]), X[:, 1]], 1)))
    first, second = paddle.zeros([1]), paddle.ones([2])
    assert [t.tolist() for t in (*ops.bump([first, second]), first)] == [[1], [2, 2], [1]]
    assert ops.bump(None) is None


def test_in_place_keeps_gradients_safe(ops):
    x, factor = leaf(), paddle.ones([2, 2])
    with pytest.raises(ValueError, match="leaf"):
        ops.grow(x, factor)
    assert x.tolist() == X.tolist()
    product = x * factor
    ops.grow(factor, factor)
    with pytest.raises(RuntimeError, match="changed in place"):
        product.backward()
    seed = paddle.ones([2, 2])
    paddle.grad(ops.grow(x + 0, factor), x, seed)
    assert seed.min() == seed.max() == 1


def test_in_place_gives_a_constant_the_gradient_of_its_old_elements(ops):
    x = paddle.zeros([2, 2])
    ops.grow(x, leaf()).backward()
    close(x.grad.numpy(), np.exp(X))


def test_in_place_in_a_program_gives_the_input_its_own_gradient(ops, static):
    x = paddle.static.data("x", [2, 2])
    x.stop_gradient = False
    out = ops.grow(x, paddle.zeros([2, 2]))
    fetches = [x, *paddle.static.gradients(3 * out, [x, out])]
    close(static(fetches, x=X), [np.exp(X), 3 * np.exp(X), np.full_like(X, 3)])


def test_a_derivative_that_is_not_defined(ops):
    x = leaf()
    assert ops.relu(x).stop_gradient
    (slope,) = paddle.grad(ops.grow(x + 0, x), x, create_graph=True)
    with pytest.raises(NotImplementedError, match=r"order 2 of grow.*PD_BUILD_DOUBLE_GRAD_OP"):
        slope.backward()


def test_a_program_does_not_drop_a_gradient_that_is_not_defined(ops, static):
    x, y = (paddle.static.data(name, [2, 2]) for name in "xy")
    x.stop_gradient = y.stop_gradient = False
    factor = ops.relu(x)
    with pytest.raises(ValueError, match="relu has no gradient"):
        paddle.static.append_backward(factor * x)
    close(static(paddle.static.gradients(factor * y, y), x=X, y=X), [X])
    factor.stop_gradient = True
    close(static(paddle.static.gradients(factor * x, x), x=X, y=X), [X])


def test_a_leafs_gradient_has_the_dtype_that_the_kernel_gave(ops, request):
    x, earlier = leaf(), leaf()
    (ops.widen(x) + ops.widen(2 * earlier)).backward()
    assert (x.grad.dtype, earlier.grad.dtype) == (paddle.float64, paddle.float32)
    (3 * x).backward()
    paddle.optimizer.SGD(0.5, [x]).step()
    assert (x.dtype, x.tolist()) == (paddle.float32, (X - 2).tolist())
    run = request.getfixturevalue("static")
    x = paddle.static.data("x", [2, 2])
    x.stop_gradient = False
    assert run(paddle.static.gradients(ops.widen(x), x), x=X)[0].dtype == np.float64


def test_integers_take_gradients(ops):
    x = leaf([1, 2])
    ops.mix([x], None, [3.0])[0].backward()
    assert (x.grad.tolist(), x.grad.dtype) == ([3, 3], paddle.int64)


def test_forward_mode_is_refused_and_not_zero(ops):
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError):
        ops.softcap(wrap(torch.autograd.forward_ad.make_dual(torch.ones(1), torch.ones(1))), 1.0)


def test_a_transform_is_refused(ops):
    with pytest.raises(NotImplementedError, match="softcap under vmap"):
        paddle.func.vmap(lambda row: ops.softcap(row, 1.0))(paddle.ones([2, 2]))


def test_jacobian_and_hessian(ops):
    def both(function):
        x = leaf(X[0])
        y = function(x)
        return [
            paddle.autograd.jacobian(y, x)[:].numpy(),
            paddle.autograd.hessian(y.sum(), x)[:].numpy(),
        ]

    close(both(lambda x: ops.softcap(x, 1.0)), both(paddle.tanh))


def test_static_mode_needs_inference_functions(ops, static):
    with pytest.raises(ValueError, match=r"PD_BUILD_OP\(through_float16\) needs SetInferShapeFn"):
        ops.through_float16(paddle.static.data("x", [1]))


def test_mixed_precision_casts_only_what_is_listed(ops):
    single, half = paddle.ones([1]), paddle.ones([1], "bfloat16")

    def dtypes(**lists):
        policy = Policy(torch.bfloat16, "O2", promote=False, **lists)
        with mode.using(autocast=policy):
            return [ops.relu(x).dtype for x in (single, half)]

    assert dtypes() == [paddle.float32, paddle.bfloat16]
    assert dtypes(white={"relu"}) == [paddle.bfloat16] * 2
    assert dtypes(black={"relu"}) == [paddle.float32] * 2


def test_no_tensor_outlives_its_calls(ops):
    x = leaf()
    y = ops.softcap(x, 1.0)
    with pytest.raises(OSError):
        ops.fail(y, "check")
    y.backward()
    references = [weakref.ref(x._t), weakref.ref(y._t)]
    del x, y
    gc.collect()
    assert [reference() for reference in references] == [None, None]


@pytest.mark.cuda
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_cuda_example_on_a_stream_of_its_own(dtype):
    examples = Path(__file__).parents[2] / "docs" / "examples"
    ops = load("softcap", [examples / "softcap.cc", examples / "softcap.cu"])
    with torch.cuda.stream(torch.cuda.Stream()):
        x = leaf(np.linspace(-5, 5, 100_001).astype(dtype))
        built, expected = ops.softcap(x * 1, 2.0), 2 * paddle.tanh(x / 2)
        assert built.place.is_gpu_place()
        for one, other in [(built, expected), paddle.grad(built, x) + paddle.grad(expected, x)]:
            np.testing.assert_allclose(one.numpy(), other.numpy(), atol=8 * np.finfo(dtype).eps)


@pytest.mark.cuda
def test_a_kernel_for_the_cpu_refuses_a_gpus_tensor(ops):
    with pytest.raises(ValueError, match="built for the CPU only"):
        ops.softcap(paddle.ones([1]), 1.0)
