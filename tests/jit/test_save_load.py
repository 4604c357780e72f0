"""`jit.save` and `jit.load`."""

import copy

import numpy as np
import pytest
import strictly
from paddle_files import FOLDERS

import paddleshim as paddle
from paddleshim import jit, nn
from paddleshim.static import InputSpec

ROWS = np.random.default_rng(0).normal(size=[5, 4]).astype("float32")
SPEC = [InputSpec([None, 4])]


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1D(3), nn.Dropout(0.5))
        self.frozen = nn.Linear(3, 3)
        self.offset, self.seen = paddle.ones([3]), []

    def forward(self, x, factor=2):
        self.hidden = self.body(x)
        self.seen.append(self.hidden)
        return self.hidden * factor + self.frozen(self.hidden).detach() + self.offset


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    ("version", "files"),
    [("3.3", ["m.json", "m.pdiparams"]), ("2.6", ["m.pdiparams", "m.pdiparams.info", "m.pdmodel"])],
)
def test_results_and_gradients_survive(tmp_path, paddle_version, version, files):
    paddle_version(version)
    net, x = Net(), paddle.to_tensor(ROWS)
    net(x)  # moves the running statistics
    jit.save(net, tmp_path / "m", [*SPEC, 3])
    assert names(tmp_path) == files
    loaded = jit.load(tmp_path / "m")
    expected, got = net.eval()(x, 3), loaded(x)
    np.testing.assert_allclose(got, expected, atol=1e-6)
    (expected.sum() + got.sum()).backward()
    twins = {twin.name.rpartition("_")[0]: twin for twin in loaded.parameters()}
    for parameter in net.parameters():
        twin = twins[parameter.name]
        assert twin.trainable == parameter.trainable
        assert (twin.grad is None) == (parameter.grad is None)
        if twin.grad is not None:
            np.testing.assert_allclose(twin.grad, parameter.grad, atol=1e-5)
    paddle.optimizer.SGD(0.1, loaded.parameters()).step()
    assert loaded(x).sum() < got.sum()


def test_the_layer_is_left_as_it_was(tmp_path):
    net = Net()
    net.frozen.eval()
    before = copy.deepcopy(net.state_dict())
    jit.save(net, tmp_path / "m", SPEC)
    assert net.training and net.body[2].training and not net.frozen.training
    assert not net.seen and not hasattr(net, "hidden") and paddle.in_dynamic_mode()
    assert all(before[key].equal_all(value) for key, value in net.state_dict().items())


def test_inputs_come_from_to_static_or_the_last_call(tmp_path):
    def function(pair, *, shift):
        return {"b": pair[0] + shift, "a": [pair[1] * 2, None]}

    x, marked = paddle.to_tensor(ROWS), jit.to_static(function)
    with pytest.raises(ValueError, match="input_spec"):
        jit.save(marked, tmp_path / "f")
    marked([x, x[0]], shift=1.5)
    jit.save(marked, tmp_path / "f")
    loaded = jit.load(tmp_path / "f")
    assert [spec.name for spec in loaded._input_spec()] == ["pair_0", "pair_1"]
    doubled, shifted = loaded(x, x[1])
    assert doubled.equal_all(x[1] * 2) and shifted.equal_all(x + 1.5)
    jit.save(jit.to_static(Net(), [InputSpec([None, 4], name="rows")]), tmp_path / "n")
    assert jit.load(tmp_path / "n")._input_spec()[0].name == "rows"


def test_unknown_sizes_are_read_when_the_model_runs(tmp_path):
    def function(x):
        rows, columns = x.shape
        assert columns == 4
        return (
            x.reshape([rows, -1, 2]).sum(0) / rows,
            paddle.ones([rows // 2, columns]),
            x[: rows - 1],
        )

    jit.save(function, tmp_path / "m", SPEC)
    x = paddle.to_tensor(ROWS)
    for got, expected in zip(jit.load(tmp_path / "m")(x), function(x), strict=True):
        strictly.assert_allclose(got, expected, atol=1e-6)


def test_output_spec_prunes_the_label(tmp_path):
    @jit.to_static
    def step(x, label):
        return (x - label).mean(), x.tanh()

    x = paddle.to_tensor(ROWS)
    _, prediction = step(x, x)
    jit.save(step, tmp_path / "m", [x], output_spec=[prediction])
    assert jit.load(tmp_path / "m")(x).equal_all(prediction)


def test_other_methods_share_parameters(tmp_path):
    class Twice(nn.Linear):
        @jit.to_static(input_spec=SPEC)
        def twice(self, x):
            return self(self(x))

    net, x = jit.to_static(Twice(4, 4), SPEC), paddle.to_tensor(ROWS)
    jit.save(net, tmp_path / "m")
    loaded = copy.deepcopy(jit.load(tmp_path / "m"))
    assert len(loaded.parameters()) == 2
    np.testing.assert_allclose(loaded.twice(x), net.twice(x), atol=1e-6)


def test_a_loaded_layer_can_be_nested_and_saved_again(tmp_path):
    net, x = Net().eval(), paddle.to_tensor(ROWS)
    jit.save(net, tmp_path / "a", SPEC)
    jit.save(jit.load(tmp_path / "a"), tmp_path / "b")
    jit.save(nn.Sequential(jit.load(tmp_path / "b"), nn.Tanh()), tmp_path / "c", SPEC)
    loaded = jit.load(tmp_path / "c")
    np.testing.assert_allclose(loaded(x), net(x).tanh(), atol=1e-6)
    with pytest.raises(ValueError, match="float64"):
        loaded(x.astype("float64"))


class Counting(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", paddle.zeros([]))

    def forward(self, x):
        result = x + self.total
        self.total = self.total + x.sum()
        return result


def test_new_state_that_no_output_uses_is_refused(tmp_path):
    net = Counting()
    with pytest.raises(NotImplementedError, match="buffer"):
        jit.save(net, tmp_path / "m", SPEC)
    assert net.total.item() == 0 and not names(tmp_path)


def test_refusals_touch_no_file(tmp_path):
    with pytest.raises(TypeError, match=r"(?s)one path.*test_save_load\.py"):
        jit.save(lambda x: x if x.sum() > 0 else x.sum(), tmp_path / "new/m", SPEC)
    with pytest.raises(NotImplementedError, match="multigammaln"):
        jit.save(lambda x: x.multigammaln(2), tmp_path / "new/m", SPEC)
    with pytest.raises(ValueError, match="separate_parameters"):
        jit.save(Net(), tmp_path / "new/m", SPEC, separate_parameters=True)
    assert not names(tmp_path)


@pytest.mark.parametrize("suffix", ["json", "pdmodel"])
def test_paddles_branches_and_loops(suffix):
    folder = FOLDERS[suffix]
    arrays, loaded = np.load(folder / "flow.npz"), jit.load(folder / "flow")
    predictor = paddle.inference.create_predictor(paddle.inference.Config(folder, "flow"))
    for run in sorted({key.partition("_")[0] for key in arrays}):
        inputs = [paddle.to_tensor(arrays[f"{run}_in{at}"]) for at in range(2)]
        for y, count in (loaded(*inputs), predictor.run(inputs)):
            np.testing.assert_allclose(y, arrays[f"{run}_out0"], atol=1e-5)
            np.testing.assert_array_equal(count, arrays[f"{run}_out1"])
        loaded(*inputs)[0].sum().backward()
    assert all(parameter.grad is not None for parameter in loaded.parameters())


class Speech(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.second = paddle.nn.Linear(2, 3), paddle.nn.Linear(2, 1)

    @jit.to_static(input_spec=[paddle.static.InputSpec([None, 2])])
    def forward(self, x):
        return self.first(x)

    @jit.to_static(input_spec=[paddle.static.InputSpec([None, 2])])
    def score(self, x):
        return self.second(x)

    @jit.to_static(property=True)
    def rates(self):
        return [4, 2]


@pytest.mark.parametrize("skip_forward", [False, True])
def test_methods_share_one_file_of_parameters_and_one_of_properties(tmp_path, skip_forward):
    path, x = str(tmp_path / "m"), paddle.rand([4, 2])
    for combine in (True, False, True):  # each save meets the files of the one before
        net = Speech()
        jit.save(net, path, combine_params=combine, skip_forward=skip_forward)
        loaded = jit.load(path)
        assert loaded.score(x).tolist() == net.score(x).tolist()
        assert skip_forward or loaded(x).tolist() == net(x).tolist()
    assert net.rates() == [4, 2]
    assert (tmp_path / "m.meta").read_bytes() == b"\n\x14\n\x0cSpeech.rates\x10\x07@\x04@\x02"


def test_a_py_layer_is_saved_as_its_forward(tmp_path):
    class Doubling(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x, function):
            ctx.save_for_backward(x)
            return function(x) * 2

    jit.save(lambda x: Doubling.apply(x, function=paddle.abs), tmp_path / "m", [paddle.ones([2])])
    assert jit.load(tmp_path / "m")(paddle.to_tensor([-1.0, 3.0])).tolist() == [2, 6]
