"""`jit.to_static` gives eager results."""

import copy
import gc
import weakref

import pytest

import paddleshim as paddle
from paddleshim import jit


class Branching(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.scale = self.create_parameter([1], is_bias=True)

    @jit.to_static(input_spec=[paddle.static.InputSpec([None])], full_graph=True)
    def forward(self, x):
        return self.shift(x) if x.sum() > 0 else -x

    @jit.not_to_static
    def shift(self, x):
        return x + self.scale


def test_a_method_keeps_both_branches_and_gradients():
    net = Branching()
    net(paddle.ones([2])).sum().backward()
    assert net.scale.grad.tolist() == [2]
    assert net(-paddle.ones([1])).tolist() == [1]
    assert net.forward.class_instance is net and "self.shift" in net.forward.code


def test_a_copy_of_a_layer_runs_its_own_parameters():
    net = Branching()
    assert jit.to_static(net) is net
    twin = copy.deepcopy(net)
    twin.scale.set_value(paddle.ones([1]))
    assert [float(layer(paddle.ones([1]))) for layer in (net, twin)] == [1, 2]
    assert net.forward.rollback() == net.forward


def test_bad_input():
    with pytest.raises(TypeError, match="function or a Layer"):
        jit.to_static(3)
    with pytest.raises(TypeError, match="input_spec"):
        jit.to_static(abs, input_spec=3)


def test_each_kind_of_call_has_one_program():
    function = jit.to_static(lambda x, times=2: x * times)
    for x, more in [([1.0], ()), ([2.0], (2,)), ([1.0, 2.0], ()), ([1.0], (3,))]:
        function(paddle.to_tensor(x), *more)
    programs = function.program_cache.concrete_programs()
    assert [list(program.inputs[0].shape) for program in programs] == [[1], [2], [1]]
    concrete, call = function.get_concrete_program(paddle.ones([2]))
    assert concrete is programs[1] and call([paddle.ones([2])]).tolist() == [2, 2]


def test_programs_belong_to_one_layer_and_do_not_keep_it_alive():
    net, other = Branching(), Branching()
    assert net.forward.concrete_program is net.forward.concrete_program
    net(paddle.ones([3]))
    assert (len(net.forward.program_cache), len(other.forward.program_cache)) == (1, 0)
    alive = weakref.ref(net)
    del net
    gc.collect()
    assert alive() is None


def test_output_spec_may_come_from_an_earlier_call(tmp_path):
    function, x = jit.to_static(lambda x: (x + 1, x * 3)), paddle.ones([1])
    _, tripled = function(x)
    function(x)
    jit.save(function, tmp_path / "m", output_spec=[tripled])
    assert jit.load(tmp_path / "m")(x).tolist() == [3]


def test_a_tensor_takes_the_place_of_another_in_the_graph():
    x = paddle.to_tensor([1.0], stop_gradient=False)
    y = x * 1
    y._inplace_assign(paddle.concat([x, x]) * 2)
    y.sum().backward()
    assert x.grad.tolist() == [4]


def test_more_specs_than_arguments_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        jit.to_static(lambda x: x, [paddle.static.InputSpec([1])] * 2)(paddle.ones([1]))
