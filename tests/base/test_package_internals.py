"""The internals that PaddleDetection, PaddleNLP and their kin reach for."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import _legacy_C_ops as legacy
from paddleshim import base
from paddleshim.framework import io


def test_legacy_operators_give_their_results_in_the_old_order():
    rois = paddle.to_tensor([[10.0, 90, 300, 330], [0, 0, 40, 40]])
    levels = "min_level", 2, "max_level", 4, "refer_level", 4, "refer_scale", 224
    boxes, restore, counts = legacy.distribute_fpn_proposals(
        rois, paddle.to_tensor([2], "int32"), 3, 3, *levels, "pixel_offset", False
    )
    assert [level.tolist() for level in boxes] == [[[0, 0, 40, 40]], [], [[10, 90, 300, 330]]]
    assert (restore.tolist(), [n.item() for n in counts]) == ([[1], [0]], [1, 0, 1])
    reshaped, _ = legacy.reshape2(rois, None, "shape", [8])
    assert reshaped.shape == [8]
    assert [t.tolist() for t in legacy.top_k_v2(reshaped, "k", 1)] == [[330], [3]]


def test_legacy_operators_refuse_what_they_cannot_place():
    x = paddle.ones([2])
    assert not hasattr(legacy, "unheard_of")
    with pytest.raises(ValueError, match=r"takes \['X'\]"):
        legacy.tanh(x, x)
    with pytest.raises(ValueError, match="a name and a value"):
        legacy.scale(x, "scale")
    with pytest.raises(NotImplementedError, match="unheard_of"):
        legacy.scale(x, "unheard_of", 2)


def test_a_checkpoint_can_be_converted_piece_by_piece():
    state = {"a": [np.ones(2), ("name", np.zeros(1))], "step": 3}
    parsed = io._parse_every_object(state, io._transformed_from_lodtensor, np.ndarray.tolist)
    assert parsed == {"a": [[1, 1], ("name", [0])], "step": 3}
    assert np.array(io._to_LodTensor(np.arange(2))).tolist() == [0, 1]


def test_a_parameter_from_a_tensor():
    parameter = io.EagerParamBase.from_tensor(tensor=paddle.full([2], 3.0), trainable=True)
    parameter.square().sum().backward()
    assert parameter.grad.tolist() == [6, 6]


def test_fetching_from_the_scope(static):
    assert base.dygraph.base.in_declarative_mode()
    static(paddle.static.create_global_var([1], 7.0, "float32", persistable=True, name="seven"))
    assert base.executor._fetch_var("seven").tolist() == [7]
    with pytest.raises(AssertionError, match="only persistable"):
        base.executor._fetch_var("eight")


def test_sequences_keep_their_lengths_and_can_be_fed(static):
    words = base.create_lod_tensor([[1, 2], [3]], [[2, 1]], base.CPUPlace())
    assert (words.lod(), words.recursive_sequence_lengths()) == ([[0, 2, 3]], [[2, 1]])
    assert static(paddle.static.data("x", [None, 1], "int64") * 2, x=words).tolist() == [
        [2],
        [4],
        [6],
    ]
    drawn = base.create_random_int_lodtensor([[2], [1, 2]], [4], base.CPUPlace(), 7, 7)
    assert np.array(drawn).tolist() == [[7] * 4] * 3
    with pytest.raises(ValueError, match="must end at 3"):
        base.create_lod_tensor(np.ones(3), [[2, 2]], base.CPUPlace())


def test_attributes_and_feeds_take_only_numbers():
    scalars = base.framework.wrap_as_scalars(np.array([[1.5], [2]]))
    assert scalars == base.framework.extract_plain_list(scalars) == [1.5, 2]
    assert np.array(base.executor._as_lodtensor([1], None, paddle.float64)).dtype == "float64"
    with pytest.raises(TypeError, match="expected a number"):
        base.core.Scalar("1")
    with pytest.raises(TypeError, match="must hold numbers"):
        base.executor._as_lodtensor(["1"], None, paddle.int32)


def test_pruning_leaves_only_what_the_targets_need(static):
    x, unused = (paddle.static.data(name, [2]) for name in ("x", "unused"))
    top, _ = paddle.topk(x * 2, 1)
    paddle.nn.Linear(2, 2)(unused + x)
    pruned = paddle.static.default_main_program().clone()._prune([top])
    block = pruned.global_block()
    assert block.has_var("x") and not block.has_var("unused") and not pruned.all_parameters()
    assert paddle.static.Executor().run(pruned, {"x": np.float32([1, 3])}, [top.name]) == [6]


def test_losses_of_either_scalar_shape_can_be_summed():
    losses = [paddle.full(shape, 2.0) for shape in ([], [1], [])]
    assert paddle.add_n(losses).tolist() == [6]
    assert paddle.add_n(losses[::2]).tolist() == 4
    with pytest.raises(ValueError, match="one shape"):
        paddle.add_n([losses[0], paddle.ones([2])])


def test_a_static_function_is_pruned_by_its_own_outputs():
    specs = [paddle.static.InputSpec([2], name=name) for name in ("x", "unused")]
    function = paddle.jit.to_static(lambda x, unused: paddle.exp(x), specs)
    block = function.main_program.clone()._prune(function.outputs).global_block()
    assert block.has_var("x") and not block.has_var("unused")
