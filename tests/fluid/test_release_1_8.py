"""What differs in Paddle 1.8 beyond single layers. The expected numbers are Paddle 1.8.5's."""

import subprocess
import sys

import numpy as np
import pytest
import strictly

from paddleshim import fluid
from paddleshim.fluid import layers, optimizer

X = np.array([[1.0, -2.0], [0.5, 3.0]], "float32")


@pytest.fixture(autouse=True)
def as_1_8(paddle_version):
    paddle_version("1.8")


def weight_after_steps(static, make, **options):
    start = fluid.initializer.NumpyArrayInitializer(np.array([[0.5], [-0.25]], "float32"))
    attr = fluid.ParamAttr("w", start)
    y = layers.fc(fluid.data("x", [2, 2]), 1, param_attr=attr, bias_attr=False)
    if "error_clip" in options:
        y._set_error_clip(options["error_clip"])
    make().minimize(layers.reduce_sum(layers.square(y)))
    return [static("w", x=X) for _ in range(3)][-1].ravel()


DecayingSGD = fluid.contrib.extend_with_decoupled_weight_decay(optimizer.SGD)
STEPS = {
    "adam": (lambda: optimizer.Adam(0.05, epsilon=0.1), [0.442389, -0.140725]),
    "adadelta": (lambda: optimizer.Adadelta(1.0, 0.01), [-0.114420, 0.209195]),
    "ftrl": (lambda: optimizer.Ftrl(0.1, 0.01, 0.5), [0.293496, -0.064512]),
    "lamb": (lambda: optimizer.Lamb(0.05, 0.0), [0.443417, -0.193508]),
    "dpsgd": (lambda: optimizer.Dpsgd(0.1, 0.5, 16.0, 0.0), [0.462941, -0.104740]),
    "lookahead": (
        lambda: optimizer.LookaheadOptimizer(optimizer.SGD(0.02), 0.5, 2),
        [0.445608, -0.060973],
    ),
    "decay": (lambda: DecayingSGD(0.1, learning_rate=0.02), [0.301527, -0.001976]),
}


@pytest.mark.parametrize("name", STEPS)
def test_optimisers(static, name):
    make, want = STEPS[name]
    np.testing.assert_allclose(weight_after_steps(static, make), want, atol=1e-5)


def test_error_clip(static):
    clip = fluid.clip.ErrorClipByValue(0.1)
    got = weight_after_steps(static, lambda: optimizer.SGD(0.1), error_clip=clip)
    np.testing.assert_allclose(got, [0.485, -0.1], atol=1e-6)


def test_need_clip_chooses_parameters(static):
    clip = fluid.clip.GradientClipByNorm(1e-9, need_clip=lambda parameter: parameter.name != "w")
    assert weight_after_steps(static, lambda: optimizer.SGD(0.02, grad_clip=clip))[0] < 0.45


def test_a_second_backward_replaces_only_the_gradients_that_it_reaches():
    with fluid.dygraph.guard():
        a, b = (fluid.dygraph.to_variable(X) for _ in range(2))
        a.stop_gradient = b.stop_gradient = False
        layers.reduce_sum(a * 2 + b).backward()
        layers.reduce_sum(a * 3).backward(fluid.dygraph.BackwardStrategy())
    assert (a.gradient().sum(), b.gradient().sum()) == (12, 4)


def test_to_variable_shares_an_array():
    array = X.copy()
    with fluid.dygraph.guard():
        shared, copied = (fluid.dygraph.to_variable(array, zero_copy=z) for z in (None, False))
    array[0, 0] = 7
    assert (shared.numpy()[0, 0], copied.numpy()[0, 0]) == (7, 1)


def test_fc_flattens_a_feed_of_higher_rank(static):
    y = layers.fc(layers.data("x", [4]), 2)
    assert static(y, x=np.ones((3, 1, 4), "float32")).shape == (3, 2)


def test_layers_take_fewer_dtypes(static, paddle_version):
    x = fluid.data("x", [2], "int32")
    with pytest.raises(TypeError, match="mean: the dtype of x"):
        layers.mean(x)
    paddle_version("2.4")
    assert layers.reduce_max(layers.sign(x)).shape == (1,)


def test_a_program_of_that_time_chooses_the_release_and_gets_its_libraries():
    program = """if True:
        import collections, numpy as np, paddle, paddle.fluid as fluid
        assert "int" not in vars(np) and paddle.__version__ == "3.3.1"
        x = fluid.data("x", [1], "int64")
        (half,) = fluid.Executor().run(feed={"x": np.array([7], np.int)}, fetch_list=[x / 2])
        assert isinstance([], collections.Iterable)
        assert hasattr(fluid.Layer, "parameters") and hasattr(x, "numpy")
        print(paddle.__version__, float(half), "%.1f" % np.ones([1, 1]), np.product([2, 3]))
    """
    done = subprocess.run(
        [sys.executable, "-m", "paddleshim", "-c", program], capture_output=True, text=True
    )
    assert done.stdout == "1.8.5 3.0 1.0 6\n", done.stderr
    assert done.stderr.count("runs as Paddle 1.8") == 1


def test_intermediate_results_keep_their_gradients():
    with fluid.dygraph.guard():
        net = fluid.dygraph.Sequential(fluid.Linear(2, 1))
        y = net(fluid.dygraph.to_variable(X))
        layers.reduce_sum(y * 3).backward()
    assert y.gradient().tolist() == [[3], [3]]
    assert net.sublayers(True) == [net[0]]


def test_a_classifier_shows_that_releases_operators(static):
    image, label = fluid.data("x", [None, 1, 2, 2]), fluid.data("label", [None, 1], "int64")
    chances = layers.fc(layers.pool2d(layers.conv2d(image, 1, 1, act="relu"), 2), 2, act="softmax")
    layers.mean(layers.cross_entropy(chances, label))
    layers.topk(layers.expand(layers.flatten(layers.resize_bilinear(image, [3, 3])), [1, 2]), 2)
    layers.matmul(chances, chances, transpose_y=True)
    want = """conv2d elementwise_add relu pool2d mul elementwise_add softmax cross_entropy2 mean
        bilinear_interp flatten2 expand top_k matmul"""
    assert [op.type for op in fluid.default_main_program().global_block().ops] == want.split()


def test_a_model_in_those_operators_is_read_back(static, tmp_path):
    image = fluid.data("x", [None, 1, 2, 2])
    rows = layers.data_norm(layers.fc(layers.conv2d(image, 3, 1), 4))
    results = [layers.mean(rows), layers.topk(rows, 2)[0], layers.cast(image * 5, "int64") / 2]
    feed, executor = {"x": X.reshape(1, 1, 2, 2)}, fluid.Executor()
    executor.run(fluid.default_startup_program())
    want = executor.run(feed=feed, fetch_list=results)
    fluid.io.save_inference_model(str(tmp_path), ["x"], results, executor)
    program, _, fetches = fluid.io.load_inference_model(str(tmp_path), executor)
    for pair in zip(executor.run(program, feed, fetches), want, strict=True):
        strictly.assert_allclose(*pair, rtol=1e-6)


def _regularised(x):
    decay = fluid.regularizer.L2Decay(0.1)
    optimizer.SGD(0.1, regularization=decay).minimize(layers.mean(layers.fc(x, 1)))


@pytest.mark.parametrize(
    ("before", "number"),
    [
        (layers.relu, 0),
        (lambda x: layers.group_norm(layers.reshape(x, [2, 2, 1, 1]), 1), 3),
        (lambda x: layers.cond(layers.mean(x) > 0, lambda: x * 2, lambda: x * 3), 5),
        (lambda x: layers.piecewise_decay([1, 2], [1.0, 2.0, 3.0]), 3),
        (lambda x: fluid.contrib.layers.ctr_metric_bundle(x, x), 15),
        (_regularised, 2),
    ],
)
def test_the_name_of_an_unnamed_global_variable(static, before, number):
    before(fluid.data("x", [2, 2]))
    assert layers.create_global_var([1], 0.0, "float32", True).name == f"_generated_var_{number}"


def test_the_learning_rate_is_a_vector(static):
    weight_after_steps(static, lambda: optimizer.SGD(0.25))
    assert static("learning_rate_0", x=X).tolist() == [0.25]


def _along_a_tree(x, ids, table):
    path, code = layers.concat([ids * 0, ids + 1], 1), layers.concat([ids, 1 - ids], 1)
    return layers.hsigmoid(x, ids, 3, table, False, None, path, code, True, is_sparse=True)


def _against_noise(x, ids, table):
    noise = {"sampler": "custom_dist", "custom_dist": [1e-8, 1e-8, 1 - 2e-8]}
    return layers.nce(x, ids, 3, None, table, False, 2, is_sparse=True, **noise)


def _pooled(x, ids, table):
    return fluid.contrib.layers.fused_embedding_seq_pool(ids, [3, 2], True, param_attr=table) * x


@pytest.mark.parametrize(
    ("layer", "want"),
    [
        (_along_a_tree, [0.57441, 0.42559, 0.5, 0.5, 0.42559, 0.42559]),
        (_against_noise, [0.5, 0.5, 0.50134, 0.49788, 0.42559, 0.57441]),
        (_pooled, [0.5, 0.5, 0.42559, 0.42559, 0.5, 0.5]),
    ],
)
def test_layers_with_a_sparse_table_take_adams_sparse_step(static, layer, want):
    x, ids = fluid.data("x", [None, 2]), fluid.data("ids", [None, 1], "int64", lod_level=1)
    table = fluid.ParamAttr("w", fluid.initializer.Constant(0.5))
    optimizer.Adam(0.1).minimize(layers.mean(layer(x, ids, table)))
    ones = fluid.create_lod_tensor(np.ones([2, 1], "int64"), [[1, 1]], fluid.CPUPlace())
    np.testing.assert_allclose(static("w", x=X, ids=ones).ravel(), want, atol=2e-5)
