"""LoD on its way into and out of programs, scopes, files and predictors."""

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import fluid
from paddleshim._formats import program_desc

L, CPU = fluid.layers, fluid.CPUPlace()
pytestmark = pytest.mark.usefixtures("static")


def numbers(*levels):
    rows = np.arange(sum(levels[-1]), dtype="float32").reshape(-1, 1)
    return fluid.create_lod_tensor(rows, levels, CPU)


def run(fetches, program=None, **feed):
    results = fluid.Executor(CPU).run(program, feed, fetches, return_numpy=False)
    return [(np.array(x).ravel().tolist(), x.recursive_sequence_lengths()) for x in results]


def test_lod_flows_whatever_was_declared_and_leaves_no_trace():
    y = fluid.data("x", [None, 1]) * 2
    fed = numbers([2, 1])
    assert run([y], x=fed) == [([0, 2, 4], [[2, 1]])]
    fed.set_lod([])
    assert run([y], x=fed) == [([0, 2, 4], [])]


def test_lod_level_follows_the_layers():
    x = L.fc(fluid.data("x", [None, 2], lod_level=2), 3, act="relu")
    pooled = L.sequence_pool(x, "sum")
    padded, lengths = L.sequence_pad(pooled, L.zeros([1], "float32"))
    found = x, pooled, padded, L.sequence_unpad(padded, lengths), L.mean(x), L.shape(x)
    assert [y.lod_level for y in found] == [2, 1, 0, 1, 0, 0]
    assert fluid.default_main_program().clone().global_block().var(pooled.name).lod_level == 1


def test_offsets_that_do_not_fit_name_their_variable():
    y, fed = L.sequence_reverse(fluid.data("words", [None, 1], lod_level=1)), numbers([2, 1])
    fed.set(np.ones([4, 1], "float32"), CPU)
    assert not fed.has_valid_recursive_sequence_lengths()
    with pytest.raises(ValueError, match=r"'words' does not fit.*must end at 4"):
        run([y], words=fed)
    with pytest.raises(ValueError, match=r"has no LoD.*words"):
        run([y], words=np.ones([4, 1], "float32"))
    with pytest.raises(ValueError, match=r"must end at 3.*words"):
        run([L.lod_reset(fluid.data("words", [None, 1]), target_lod=[0, 5])], words=numbers([3]))


@pytest.mark.parametrize("offsets", [[[1, 3]], [[0, 4, 3]], [[0, 2], [0, 3]], [[]]])
def test_impossible_offsets_are_refused_and_change_nothing(offsets):
    fed = numbers([2, 1])
    with pytest.raises(ValueError, match="does not fit"):
        fed.set_lod(offsets)
    assert fed.lod() == [[0, 2, 3]]


def test_feeders_and_loaders_nest_as_the_variable_says():
    x = fluid.data("x", [None, 1], "int64", lod_level=2)
    samples = [([[1, 2], []],), ([],), ([[3]],)]
    expected = [([1, 2, 3], [[2, 0, 1], [2, 0, 1]])]
    feeder = fluid.DataFeeder([x], CPU)
    (feed,) = feeder.decorate_reader(lambda: [samples], multi_devices=False)()
    assert run([x], **feed) == expected
    loader = fluid.io.DataLoader.from_generator([x], capacity=1)
    for source in (samples, [feed["x"]]):
        stacks = source is samples
        setter = loader.set_sample_list_generator if stacks else loader.set_batch_generator
        assert [run([x], **batch) for (batch,) in setter(lambda s=source: [s], CPU)] == [expected]
    with pytest.raises(TypeError, match="x has lod_level=2"):
        feeder.feed([([1, 2],)])


def test_several_places_get_whole_sequences():
    y = L.sequence_reverse(fluid.data("x", [None, 1], lod_level=1))
    program = fluid.CompiledProgram(fluid.default_main_program())
    program = program.with_data_parallel(places=[CPU, CPU])
    assert run([y], program, x=numbers([3, 1, 2])) == [([2, 1, 0, 3, 5, 4], [[3, 1, 2]])]


def test_state_keeps_its_lod_between_runs_and_in_files(tmp_path):
    block = fluid.default_main_program().global_block()
    kept = block.create_var("kept", [None, 1], "float32", lod_level=1, persistable=True)
    reading = fluid.default_main_program().clone()
    L.assign(fluid.data("x", [None, 1]), kept)
    run([], x=numbers([2, 1]))
    executor = fluid.Executor(CPU)
    fluid.io.save_persistables(executor, str(tmp_path))
    with fluid.scope_guard(fluid.Scope()), fluid.program_guard(reading):
        fluid.io.load_persistables(executor, str(tmp_path))
        assert run([L.sequence_pool(block.var("kept"), "sum")]) == [([1, 2], [])]
    paddle.save(numbers([1, 2]), str(tmp_path / "one"), use_binary_format=True)
    assert paddle.load(str(tmp_path / "one")).lod() == [[0, 1, 3]]


def test_python_functions_see_and_give_lod(capsys):
    x = fluid.data("x", [None, 1], lod_level=1)
    y = fluid.default_main_program().global_block().create_var("y", [None, 1], "float32")
    L.py_func(lambda rows: numbers(rows.recursive_sequence_lengths()[0][::-1]), L.Print(x), y)
    assert run([y], x=numbers([2, 1])) == [([0, 1, 2], [[1, 2]])]
    assert "lod: {{0, 2, 3}}" in capsys.readouterr().out


def test_a_predictor_takes_and_gives_lod(tmp_path, paddle_version):
    paddle_version("2.6")
    x = paddle.static.data("x", [None, 1], lod_level=2)
    y, path = paddle.static.nn.sequence_pool(x, "sum"), str(tmp_path / "model")
    paddle.static.save_inference_model(path, [x], [y], paddle.static.Executor())
    config = paddle.inference.Config(f"{path}.pdmodel", f"{path}.pdiparams")
    predictor = paddle.inference.create_predictor(config)
    given = predictor.get_input_handle("x")
    given.copy_from_cpu(np.ones([4, 1], "float32"))
    given.set_lod([[0, 1, 3], [0, 2, 3, 4]])
    predictor.run()
    result = predictor.get_output_handle(predictor.get_output_names()[0])
    assert (result.copy_to_cpu().ravel().tolist(), result.lod()) == ([2, 1, 1], [[0, 1, 3]])


def test_mean_average_precision_accumulates_until_it_is_reset():
    found, truth = (fluid.data(n, [None, w], lod_level=1) for n, w in (("found", 6), ("truth", 5)))
    metric = fluid.metrics.DetectionMAP(found, truth[:, :1], truth[:, 1:], class_num=2)
    executor = fluid.Executor(CPU)
    executor.run(fluid.default_startup_program())

    def means(score, left):
        rows = {"found": [1, score, left, 0, left + 0.2, 0.2], "truth": [1, 0, 0, 0.2, 0.2]}
        feed = {n: fluid.create_lod_tensor(np.float32([x]), [[1]], CPU) for n, x in rows.items()}
        return [mean.item() for mean in executor.run(feed=feed, fetch_list=metric.get_map_var())]

    assert [means(0.9, 0), means(0.8, 0.5)] == [[1, 1], [0, 0.5]]
    metric.reset(executor)
    assert means(0.8, 0.5) == [0, 0]


def test_a_saved_product_is_the_operator_that_keeps_lod_in_paddle(tmp_path):
    y, executor = L.fc(fluid.data("x", [None, 2], lod_level=1), 3), fluid.Executor(CPU)
    executor.run(fluid.default_startup_program())
    fluid.io.save_inference_model(str(tmp_path), ["x"], [y], executor)
    (block,) = program_desc.decode((tmp_path / "__model__").read_bytes())
    assert "mul" in [operator.type for operator in block.operators]


def test_a_loaded_layer_takes_sequences(tmp_path):
    x, executor = fluid.data("x", [None, 1], lod_level=1), fluid.Executor(CPU)
    half = fluid.initializer.Constant(0.5)
    rows = L.sequence_reverse(L.fc(x * 2, 1, param_attr=half, bias_attr=False))
    results = [rows + 1, L.sequence_pool(rows, "sum")]
    executor.run(fluid.default_startup_program())
    fluid.io.save_inference_model(str(tmp_path), ["x"], results, executor)
    paddle.disable_static()
    layer, given = paddle.jit.load(str(tmp_path)), paddle.arange(4.0).reshape([4, 1])
    with pytest.raises(ValueError, match=r"get_tensor\(\).set_lod"):
        layer(given)
    given.get_tensor().set_lod([[0, 1, 4]])
    rows, sums = layer(given)
    assert (rows.flatten().tolist(), rows.get_tensor().lod()) == ([1, 4, 3, 2], [[0, 1, 4]])
    sums.sum().backward()
    assert (sums.tolist(), layer.parameters()[0].grad.tolist()) == ([[0], [6]], [[12]])
