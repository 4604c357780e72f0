"""Training and startup programs in files, and the learning rate as state."""

import json

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import static

FEED = {"x": np.arange(12, dtype="float32").reshape(4, 3) / 10}


def training(rate=0.1, kind=paddle.optimizer.Adam):
    paddle.enable_static()
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup), paddle.utils.unique_name.guard():
        x = static.data("x", [None, 3])
        start = paddle.nn.initializer.Assign(np.linspace(-1, 1, 6).reshape(3, 2))
        y = paddle.nn.BatchNorm1D(2)(paddle.nn.Linear(3, 2, start)(x))[..., ::-1]
        _, y = static.nn.while_loop(
            lambda n, y: n < 2, lambda n, y: (n + 1, y.sin()), [paddle.zeros([1], "int64"), y]
        )
        loss = static.nn.cond(y.sum() > -9, lambda: (y - 1).square().mean(), y.mean)
        optimizer = kind(rate, grad_clip=paddle.nn.ClipGradByGlobalNorm(1.0))
        optimizer.minimize(loss)
    return main, startup, loss.name, optimizer


def losses(main, startup, loss, steps=3):
    executor = static.Executor()
    with static.scope_guard(static.Scope()):
        executor.run(startup)
        return [executor.run(main, FEED, [loss])[0].item() for _ in range(steps)]


def rate():
    return np.array(static.global_scope().find_var("learning_rate_0").get_tensor()).item()


def test_programs_that_are_read_back_train_alike(tmp_path):
    main, startup, loss, _ = training()
    paddle.save(startup, str(tmp_path / "startup"))
    data = main.desc.serialize_to_string()
    twins = static.Program.parse_from_string(data), paddle.load(str(tmp_path / "startup"))
    expected = losses(main, startup, loss)
    assert losses(*twins, loss) == expected and expected[2] < expected[0]
    assert twins[0].desc.serialize_to_string() == data


def test_three_files_resume_training_with_no_model_code(tmp_path):
    main, startup, loss, _ = training()
    expected, executor, path = losses(main, startup, loss), static.Executor(), str(tmp_path / "m")
    executor.run(startup)
    executor.run(main, FEED)
    static.save(main, path)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["m.json", "m.pdopt", "m.pdparams"]
    with static.scope_guard(static.Scope()):
        twin = paddle.load(path + ".json")
        static.load(twin, path)
        assert [executor.run(twin, FEED, [loss])[0].item() for _ in range(2)] == expected[1:]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda node: node.update(kernel="nonesuch"), NotImplementedError, "nonesuch"),
        (lambda node: node["arguments"].update(slant=2), NotImplementedError, "linear with slant"),
        (lambda node: node["arguments"].update(x={"value": 10**6}), ValueError, "cannot read"),
        (lambda node: node["arguments"].update(x=node["results"][0]), ValueError, "cannot read"),
    ],
)
def test_what_a_file_has_wrong_is_named(change, error, message):
    file = json.loads(training()[0].desc.serialize_to_string())
    change(file["blocks"][0]["nodes"][0])
    with pytest.raises(error, match=message):
        static.deserialize_program(json.dumps(file).encode())


def test_a_program_that_calls_python_still_has_its_state_saved(tmp_path):
    main, startup, loss, _ = training()
    with static.program_guard(main):
        static.py_func(print, main.global_block().var(loss), None)
    static.Executor().run(startup)
    with pytest.warns(UserWarning, match="py_func cannot be saved"):
        static.save(main, str(tmp_path / "m"))
    assert "learning_rate_0" in static.load_program_state(str(tmp_path / "m"))


def test_the_latest_of_the_scope_and_set_lr_is_the_rate(tmp_path):
    main, startup, loss, optimizer = training(0.5, paddle.optimizer.SGD)
    executor, path = static.Executor(), str(tmp_path / "m")
    executor.run(startup)
    assert rate() == 0.5
    static.global_scope().find_var("learning_rate_0").get_tensor().set(
        np.zeros(1, "float32"), paddle.CPUPlace()
    )
    assert executor.run(main, FEED, [loss]) == executor.run(main, FEED, [loss])
    static.save(main, path)
    optimizer.set_lr(0.25)
    for program in (main, startup, main):
        executor.run(program, FEED if program is main else {})
    assert rate() == 0.25
    static.load(main, path)
    executor.run(main, FEED)
    assert rate() == 0
    optimizer.set_lr(0.25)
    assert executor.run(main, FEED, ["learning_rate_0"]) == [0.25]


def test_a_schedule_sets_the_rate_at_each_run():
    schedule = paddle.optimizer.lr.ExponentialDecay(1.0, 0.5)
    main, startup, *_ = training(schedule)
    static.Executor().run(startup)
    schedule.step()
    static.Executor().run(main, FEED)
    assert rate() == 0.5


@pytest.mark.parametrize("filename", [None, "all"])
def test_saved_state_may_lack_the_rate(tmp_path, filename):
    main, startup, *_ = training(0.5)
    executor, folder = static.Executor(), str(tmp_path)
    executor.run(startup)
    others = [v for v in main.list_vars() if v.persistable and v.name != "learning_rate_0"]
    static.save_vars(executor, folder, main, others, filename=filename)
    with static.scope_guard(static.Scope()):
        static.load_vars(executor, folder, main, filename=filename)
        assert executor.run(main, FEED, ["learning_rate_0"]) == [0.5]
