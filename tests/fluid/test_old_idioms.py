"""What programs written for `fluid` rely on, under every release that has ProgramDesc."""

import os
import threading

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import fluid
from paddleshim.fluid import core, layers

ONES = np.ones((2, 2), "float32")


@pytest.fixture(autouse=True)
def as_2_4(paddle_version):
    paddle_version("2.4")


def parameter_names():
    return [parameter.name for parameter in fluid.default_main_program().all_parameters()]


class Cell(layers.RNNCell):
    state_shape = (2,)
    lazy = None

    def call(self, x, h):
        if self.lazy is None:
            self.lazy = layers.create_parameter([2], "float32")
        for _ in range(2):
            h = layers.fc(layers.concat([x, h], 1), 2, bias_attr=False)
        h = h + self.lazy + layers.create_parameter([2], "float32")
        return h, h


@pytest.mark.parametrize("steps", [3, None])
def test_a_cell_makes_its_unnamed_weights_once(static, steps):
    layers.rnn(Cell(), fluid.data("x", [None, steps, 2]))
    made = ["create_parameter_0.w_0", "fc_0.w_0", "fc_1.w_0", "create_parameter_1.w_0"]
    assert parameter_names() == made


def test_names_of_stacked_recurrent_layers(static):
    x = fluid.data("x", [None, None, 2])
    fluid.contrib.basic_lstm(x, None, None, 2, bidirectional=True, param_attr=fluid.ParamAttr("w"))
    assert parameter_names() == [
        "w_fw_w_0",
        "basic_lstm_layers_0/BasicLSTMUnit_0.b_0",
        "w_bw_w_0",
        "basic_lstm_reverse_layers_0/BasicLSTMUnit_0.b_0",
    ]


def test_a_variable_is_true_before_pir(static, paddle_version):
    assert fluid.data("x", [2]) > 0
    paddle_version("3.3")
    with pytest.raises(TypeError, match="no value for bool"):
        bool(fluid.data("x", [2]))


def test_a_test_clone_drops_what_is_guarded_once_there_is_a_backward_pass(static):
    main, loss = fluid.default_main_program(), layers.mean(layers.fc(fluid.data("x", [2, 2]), 1))
    with main._lr_schedule_guard():
        rate = layers.fill_constant([1], "float32", 0.1)
    assert main.clone(for_test=True).find(rate.name) is not None
    for pair in fluid.optimizer.SGD(rate).minimize(loss)[1]:
        with main._optimized_guard(pair):
            layers.assign(pair[0] * 0.5, pair[0])
    test, before = main.clone(for_test=True), static(loss, x=ONES)
    first, second = (fluid.Executor().run(test, {"x": ONES}, [loss]) for _ in range(2))
    assert first == second != before
    assert test.find(rate.name) is None


def test_a_cloned_variable_shares_its_value(static):
    weight = layers.create_global_var([1], 3.0, "float32", True)
    static(weight)
    with fluid.program_guard(other := fluid.Program()):
        doubled = other.global_block()._clone_variable(weight) * 2
    assert fluid.Executor().run(other, fetch_list=[doubled]) == [6]


def test_feeds_of_other_shapes(static, paddle_version):
    y = fluid.data("x", [None, 1]) * 2
    assert static(y, x=ONES[0]).shape == (2,)
    with pytest.raises(ValueError, match=r"shape = \[-1, 1\]"):
        static(y, x=ONES)
    paddle_version("3.3")
    with pytest.warns(UserWarning, match=r"shape = \[-1, 1\]"):
        assert static(y, x=ONES).shape == (2, 2)


def test_batches_pushed_to_a_reader(static):
    reader = layers.py_reader(1, [[-1, 2]], ["float32"])
    total, queue = layers.reduce_sum(layers.read_file(reader)), reader.queue

    def push():
        for factor in (1, 2, 3):
            queue.push([ONES * factor])
        queue.close()

    (thread := threading.Thread(target=push)).start()
    assert [fluid.Executor().run(fetch_list=[total])[0][0] for _ in range(3)] == [4, 8, 12]
    with pytest.raises(core.EOFException):
        fluid.Executor().run(fetch_list=[total])
    thread.join()


def test_the_first_predictor(static, tmp_path):
    a, b = fluid.data("a", [None, 2], lod_level=1), fluid.data("b", [2])
    fluid.io.save_inference_model(tmp_path, ["a", "b"], [a - b], fluid.Executor())
    config = core.AnalysisConfig(tmp_path)
    inputs = [core.PaddleTensor(ONES * 3, "a", [[0, 1, 2]]), core.PaddleTensor()]
    inputs[1].name, inputs[1].shape, inputs[1].data = "b", [2], core.PaddleBuf([1.0, 2.0])
    (y,) = core.create_paddle_predictor(config).run(inputs)
    assert (y.shape, y.lod, y.data.float_data()) == ([2, 2], [[0, 1, 2]], [2, 1, 2, 1])
    config.switch_specify_input_names(True)
    (named,) = core.create_paddle_predictor(config).run(inputs[::-1])
    np.testing.assert_array_equal(named.as_ndarray(), y.as_ndarray())
    inputs[1].shape = [3]
    with pytest.raises(ValueError, match="'b' has 8 bytes"):
        core.create_paddle_predictor(config).run(inputs)


def test_readers_for_several_processes(monkeypatch):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "2")
    monkeypatch.setenv("PADDLE_TRAINER_ID", "1")
    assert list(fluid.contrib.distributed_batch_reader(lambda: range(5))()) == [1, 3]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_multiprocess_reader():
    both = paddle.reader.multiprocess_reader([lambda: "ab", lambda: [(), None]])
    assert sorted(both(), key=str) == [(), None, "a", "b"]
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        list(paddle.reader.multiprocess_reader([lambda: [1 / 0]])())


def test_sampled_softmax_over_every_class_but_the_label(static):
    x, label = fluid.data("x", [2, 2]), fluid.data("label", [2, 1], "int64")
    loss = layers.sampled_softmax_with_cross_entropy(x * 0, label, 2, seed=1)
    zero, one = static(loss, x=ONES, label=np.array([[0], [1]])).ravel()
    assert np.exp(-zero) + np.exp(-one) == pytest.approx(1)
    assert zero > one  # class 0 is drawn more often, which is held against it


def test_metrics():
    chunks, edits = fluid.metrics.ChunkEvaluator(), fluid.metrics.EditDistance("edits")
    chunks.update(4, 8, 2)
    edits.update(np.array([[0.0], [3.0]]), 2)
    assert (chunks.eval(), edits.eval()) == ((0.5, 0.25, pytest.approx(1 / 3)), (1.5, 0.5))
    edits.reset()
    assert not any(edits.get_config()["states"].values())


def test_a_new_tensor_is_first_written_in_a_branch(static):
    x, out = fluid.data("x", [None, 2]), layers.create_tensor("float32")
    with layers.Switch() as switch, switch.case(layers.reduce_sum(x) > 0):
        layers.assign(x * 2, out)
    np.testing.assert_array_equal(static(out, x=ONES), ONES * 2)


def test_a_model_whose_feed_is_persistable(static, tmp_path):
    x = fluid.data("x", [None, 2])
    x.persistable, y = True, layers.fc(x, 1)
    want = static(y, x=ONES)
    fluid.io.save_inference_model(tmp_path, ["x"], [y], fluid.Executor(), params_filename="all")
    with fluid.scope_guard(fluid.Scope()):
        program, _, fetches = fluid.io.load_inference_model(tmp_path, None, params_filename="all")
        np.testing.assert_array_equal(fluid.Executor().run(program, {"x": ONES}, fetches)[0], want)


def test_a_layer_that_builds_itself_from_its_first_input():
    class Scaled(fluid.Layer):
        def _build_once(self, x):
            self.factor = self.create_parameter(x.shape[1:])

        def forward(self, x):
            return self._helper.append_activation(x * self.factor, "relu")

    layer, x = Scaled(), paddle.to_tensor(ONES)
    np.testing.assert_array_equal(layer(x), layer(x))
    assert [parameter.shape for parameter in layer.parameters()] == [[2]]


def test_cudnn_lstm_is_an_lstm_with_one_flat_weight():
    x, zeros = paddle.rand([3, 2, 4]), paddle.zeros([2, 2, 5])
    constant = fluid.initializer.Constant(0.1)
    got = layers.lstm(x, zeros, zeros, 3, 5, 1, is_bidirec=True, default_initializer=constant)
    reference = paddle.nn.LSTM(4, 5, direction="bidirect", time_major=True)
    for parameter in reference.parameters():
        parameter.set_value(np.full(parameter.shape, 0.1, "float32"))
    np.testing.assert_allclose(got[0], reference(x)[0], atol=1e-6)


def test_an_evaluator_adds_up_until_it_is_reset(static):
    found, label = (fluid.data(name, [None, 1], "int64", 1) for name in "ab")
    evaluator = fluid.evaluator.EditDistance(found, label)
    for ids in ([1, 2], [1, 3]):
        rows = [np.array(x).reshape(2, 1) for x in (ids, [1, 2])]
        a, b = (fluid.create_lod_tensor(x, [[2]], fluid.CPUPlace()) for x in rows)
        static(evaluator.metrics, a=a, b=b)
    assert evaluator.eval(None) == (0.25, 0.5)
    evaluator.reset(None)
    assert not np.array(evaluator.seq_num.get_value()).any()


def test_a_pruned_run_starts_at_its_feeds(static):
    middle = fluid.data("x", [2, 2]) * 2
    feed, fetches = {middle.name: ONES}, [middle + 1]
    assert fluid.Executor().run(feed=feed, fetch_list=fetches, use_prune=True)[0].sum() == 8


def test_saving_the_whole_program(static, tmp_path):
    loss = layers.mean(layers.fc(fluid.data("x", [2, 2]), 1, bias_attr=False))
    fluid.optimizer.SGD(0.1).minimize(loss)
    static(loss, x=ONES)
    fluid.io.save_inference_model(tmp_path, ["x"], [loss], None, export_for_deployment=False)
    again = fluid.Program.parse_from_string((tmp_path / "__model__.main_program").read_bytes())
    first, second = (fluid.Executor().run(again, {"x": ONES}, [loss.name])[0] for _ in range(2))
    assert second == pytest.approx(first - 0.2, abs=1e-6)
    assert (tmp_path / "fc_0.w_0").exists()


def test_recording_before_a_loop_from_within_it(static):
    program, cache = fluid.default_main_program(), fluid.data("cache", [1])

    def body(count, cache):
        doubled = cache * 2
        inner, program.current_block_idx = program.current_block_idx, 0
        layers.assign(layers.fill_constant([1], "float32", 3), cache)
        program.current_block_idx = inner
        return count + 1, doubled

    _, last = layers.while_loop(lambda n, _: n < 2, body, [layers.zeros([1], "int64"), cache])
    assert static(last) == 12


def test_a_persistable_array_is_left_in_the_scope(static):
    array = layers.array_write(fluid.data("x", [2, 2]), layers.zeros([1], "int64"))
    array.persistable = True
    static([], x=ONES)
    (held,) = fluid.global_scope().find_var(array.name).get_lod_tensor_array()
    np.testing.assert_array_equal(held, ONES)
