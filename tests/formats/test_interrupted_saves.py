"""A save that fails, at any point, loses nothing and leaves no mixture that would load."""

import errno
import functools
import itertools
import os
import signal

import pytest

import paddleshim as paddle
from paddleshim._formats import atomic

resource = pytest.importorskip("resource", reason="these need signals and fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def fail_at(monkeypatch, step, failure):
    """Make that step, among the renamings and flushes, end in `failure()`."""
    steps = itertools.count()

    def counted(real, *arguments):
        if next(steps) == step:
            failure()
        return real(*arguments)

    for name in ("replace", "fsync"):
        monkeypatch.setattr(os, name, functools.partial(counted, getattr(os, name)))


def interrupt():
    raise KeyboardInterrupt


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def killed(function):
    """Whether a child process died in `function`."""
    if not (pid := os.fork()):
        try:
            function()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(pid, 0)[1])


@pytest.fixture(params=["nameless", "named"])
def drafts(request, monkeypatch):
    if request.param == "named":
        monkeypatch.setattr(atomic, "_nameless", lambda *_: None)


def test_an_interrupted_export_changes_nothing(saved, drafts, monkeypatch):
    saved.save(saved.network())
    before, new = saved.contents(), saved.network(paddle.nn.Sigmoid)
    for step in itertools.count():
        with monkeypatch.context() as patch:
            fail_at(patch, step, interrupt)
            try:
                saved.save(new)
                break
            except KeyboardInterrupt:
                assert saved.contents() == before
    assert step == 6 and saved.contents().keys() == before.keys()
    assert saved.answer() == saved.answer(new)


def test_an_interrupted_save_into_linked_files_changes_nothing(saved, tmp_path, monkeypatch):
    """These are overwritten, since a rename would part them from their other names."""
    saved.save(saved.network())
    paddle.save([1], state := saved.file(".pdparams"))
    for path in saved.folder.iterdir():
        os.link(path, tmp_path / path.name)
    new = saved.network(paddle.nn.Sigmoid)
    for save, steps in [(lambda: saved.save(new), 6), (lambda: paddle.save([2], state), 3)]:
        before = saved.contents()
        for step in range(steps):
            with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                fail_at(patch, step, interrupt)
                save()
            assert saved.contents() == before
        save()
        assert saved.contents() != before
    assert all(path.stat().st_nlink == 2 for path in saved.folder.iterdir())


@pytest.mark.parametrize("step", range(6))
def test_a_killed_export_is_the_old_model_or_says_where_that_is(saved, monkeypatch, step):
    if paddle.device.cuda.device_count():
        pytest.skip("a child process cannot use its parent's GPU")
    old, new = saved.network(), saved.network(paddle.nn.Sigmoid)
    saved.save(old)
    with monkeypatch.context() as patch:
        fail_at(patch, step, kill)
        assert killed(lambda: saved.save(new))
    if not saved.file(".json").exists():
        with pytest.raises(ValueError, match=r"识别\.json.*save was cut off.*\.previous"):
            saved.answer()
        for path in saved.folder.glob("*.previous"):
            path.replace(path.with_suffix(""))
    assert saved.answer() == saved.answer(old)


def test_a_kill_while_writing_leaves_only_the_old_checkpoint(tmp_path):
    class Fatal:
        __reduce__ = staticmethod(kill)

    paddle.save([1], path := tmp_path / "state.pdparams")
    assert killed(lambda: paddle.save([bytes(10**6), Fatal()], path))
    assert paddle.load(path) == [1]
    if (probe := atomic._nameless(str(tmp_path))) is not None:
        probe.close()
        assert os.listdir(tmp_path) == [path.name]


def test_a_full_disk_names_the_file_and_changes_nothing(saved, drafts):
    saved.save(saved.network())
    paddle.save([1], saved.file(".pdparams"))
    before, large = saved.contents(), saved.network(width=100_000)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        with pytest.raises(OSError, match=r"识别\.pdiparams") as export:
            saved.save(large)
        with pytest.raises(OSError, match=r"识别\.pdparams"):
            paddle.save(large.state_dict(), saved.file(".pdparams"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert export.value.errno == errno.EFBIG
    assert saved.contents() == before


def test_parameters_and_optimiser_state_change_together(static, saved, monkeypatch):
    loss = paddle.nn.Linear(1, 1)(paddle.ones([1, 1])).sum()
    paddle.optimizer.Adam().minimize(loss)
    static(loss)
    paddle.static.save(paddle.static.default_main_program(), saved.prefix)
    before = saved.contents()
    static(loss)
    fail_at(monkeypatch, 5, interrupt)
    with pytest.raises(KeyboardInterrupt):
        paddle.static.save(paddle.static.default_main_program(), saved.prefix)
    assert saved.contents() == before


def test_a_program_in_the_other_format_is_set_aside_with_its_parameters(saved, paddle_version):
    paddle_version("2.6")
    saved.save(first := saved.network())
    paddle_version("3.3")
    saved.save(first)
    assert saved.file(".pdmodel").exists()
    with pytest.warns(UserWarning, match="no longer matches"):
        saved.save(saved.network(paddle.nn.Sigmoid))
    assert not saved.file(".pdmodel").exists() and saved.file(".pdmodel.previous").exists()
