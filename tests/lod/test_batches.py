"""What holds of any batch: its sequences do not meet, and nothing is lost when some are empty."""

import numpy as np
import pytest

from paddleshim import fluid

L, CPU = fluid.layers, fluid.CPUPlace()


def running_sum(x):
    rnn = L.DynamicRNN()
    with rnn.block():
        step, total = rnn.step_input(x), rnn.memory(shape=[12])
        rnn.update_memory(total, total + step)
        rnn.output(total + step)
    return rnn()


def tags(x):
    L.create_parameter([14, 12], "float32", "moves")
    return L.crf_decoding(x, "moves")


LAYERS = {
    "pool": lambda x: L.sequence_pool(x, "max"),
    "softmax": lambda x: L.sequence_softmax(x[:, :1]),
    "conv": lambda x: L.sequence_conv(x, 2, 4),
    "lstm": lambda x: L.dynamic_lstm(x, 12, is_reverse=True)[0],
    "gru": lambda x: L.dynamic_gru(x, 4),
    "gru_origin": lambda x: L.dynamic_gru(x, 4, is_reverse=True, origin_mode=True),
    "rnn": running_sum,
    "tags": tags,
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_batch_gives_what_its_sequences_give_alone(static, name):
    y = LAYERS[name](fluid.data("x", [None, 12], lod_level=1))
    random = np.random.default_rng(0)
    lengths = [0, *random.integers(1, 9, 6).tolist(), 0]
    rows = random.standard_normal([sum(lengths), 12], "float32")
    parts = np.split(rows, np.cumsum(lengths)[:-1])
    alone = [static(y, x=fluid.create_lod_tensor(part, [[len(part)]], CPU)) for part in parts]
    together = static(y, x=fluid.create_lod_tensor(rows, [lengths], CPU))
    np.testing.assert_allclose(together, np.concatenate(alone), atol=1e-5)


def test_step_inputs_of_other_lengths_are_refused(static):
    rnn, ones = L.DynamicRNN(), np.ones([3, 1], "float32")
    x, y = (fluid.data(name, [None, 1], lod_level=1) for name in "xy")
    with rnn.block():
        rnn.output(rnn.step_input(x) + rnn.step_input(y))
    x, y = (fluid.create_lod_tensor(ones, [lengths], CPU) for lengths in ([1, 2], [2, 1]))
    with pytest.raises(ValueError, match=r"must have the same LoD.*y: "):
        static(rnn(), x=x, y=y)


def test_concat_gives_its_gradient_to_the_right_rows(static):
    x, y = (fluid.data(name, [None, 1], lod_level=1) for name in "xy")
    x.stop_gradient = False
    (gradient,) = fluid.gradients(L.square(L.sequence_concat([x, y])), x)
    x, y = (fluid.create_lod_tensor(np.float32([[n], [n + 1]]), [[1, 1]], CPU) for n in (1, 5))
    assert static(gradient, x=x, y=y).tolist() == [[2], [4]]


def test_a_declared_array_starts_each_run_empty(static):
    kind = fluid.core.VarDesc.VarType.LOD_TENSOR_ARRAY
    steps = fluid.default_main_program().global_block().create_var("steps", type=kind)
    rnn = L.DynamicRNN()
    with rnn.block():
        L.array_write(rnn.step_input(fluid.data("x", [None, 1], lod_level=1)), rnn.step_idx, steps)
    for length in (3, 2):
        x = fluid.create_lod_tensor(np.ones([length, 1], "float32"), [[length]], CPU)
        assert static(L.array_length(steps), x=x) == length
