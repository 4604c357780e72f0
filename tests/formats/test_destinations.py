"""A save reaches whatever a plain `open(path, "wb")` would, and respects what that respects."""

import errno
import multiprocessing
import os
import shutil
import sys
import tempfile
import threading
from pathlib import Path

import pytest

import paddleshim as paddle
from paddleshim._formats import atomic

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="these need fork, /dev/fd and owners"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
NOBODY = 1234


def succeeds_in_child(function):
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode == 0


def as_ordinary_user(function):
    """Call `function` with the path of a checkpoint that holds [1]. Root may write anywhere."""
    paddle.save([1], os.devnull)  # imports what a save needs, while the source can be read

    def run():
        if os.geteuid() == 0:
            os.setgid(NOBODY), os.setuid(NOBODY)
        with tempfile.TemporaryDirectory() as folder:
            paddle.save([1], path := Path(folder, "best.pdparams"))
            function(path)

    assert succeeds_in_child(run)


def test_an_open_temporary_file_gets_each_save():
    with tempfile.NamedTemporaryFile() as file:
        for contents in ([1] * 100, [2]):
            paddle.save(contents, file.name)
            file.seek(0)
            assert (paddle.load(file), file.read()) == (contents, b"")


def test_a_reader_finishes_the_file_that_it_opened(tmp_path):
    paddle.save([1], path := tmp_path / "state")
    with path.open("rb") as file:
        paddle.save([2], path)
        assert (paddle.load(file), paddle.load(path)) == ([1], [2])


@pytest.mark.parametrize("opener", [tempfile.TemporaryFile, tempfile.NamedTemporaryFile])
def test_a_descriptor_is_a_path(opener):
    with opener() as file:
        for contents in ([1], [2]):
            paddle.save(contents, path := f"/dev/fd/{file.fileno()}")
            file.seek(0)
            assert paddle.load(file) == paddle.load(path) == contents


def test_a_pipe_carries_a_checkpoint(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    writer = threading.Thread(target=paddle.save, args=({"w": paddle.ones([10**5])}, path))
    writer.start()
    assert paddle.load(path)["w"].sum() == 10**5
    writer.join()
    assert path.is_fifo()


def test_an_export_writes_through_a_pipe(saved):
    saved.save(saved.network())
    saved.file(".pdiparams").unlink()
    os.mkfifo(pipe := saved.file(".pdiparams"))
    reader = threading.Thread(target=pipe.read_bytes)
    reader.start()
    saved.save(saved.network(paddle.nn.Sigmoid))
    reader.join()
    assert pipe.is_fifo() and len(os.listdir(saved.folder)) == 2


def test_hard_links_stay_one_file(saved, tmp_path):
    saved.save(saved.network())
    paddle.save([1], saved.file(".pdparams"))
    for path in saved.folder.iterdir():
        os.link(path, tmp_path / path.name)
    saved.save(new := saved.network(paddle.nn.Sigmoid))
    paddle.save([2], saved.file(".pdparams"))
    assert saved.answer(paddle.jit.load(tmp_path / saved.prefix.name)) == saved.answer(new)
    assert paddle.load(tmp_path / saved.file(".pdparams").name) == [2]
    assert len(os.listdir(saved.folder)) == 3


def test_safetensors_are_not_changed_by_a_later_save(tmp_path):
    paddle.save({"w": paddle.ones([9])}, path := tmp_path / "w", safetensors=True)
    os.link(path, tmp_path / "link")
    loaded = paddle.load(path, safetensors=True)
    paddle.save({"w": paddle.zeros([9])}, path, safetensors=True)
    assert loaded["w"].sum() == 9


def test_a_file_that_is_mounted_by_itself(tmp_path, monkeypatch):
    def busy(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    paddle.save([1], path := tmp_path / "state")
    monkeypatch.setattr(os, "replace", busy)
    paddle.save([2], path)
    assert (paddle.load(path), os.listdir(tmp_path)) == ([2], ["state"])


def test_a_read_only_file_is_not_replaced():
    def check(path):
        path.chmod(0o444)
        with pytest.raises(PermissionError, match="best"):
            paddle.save([2], path)
        assert paddle.load(path) == [1]

    as_ordinary_user(check)


def test_a_writable_file_in_a_read_only_folder():
    def check(path):
        path.parent.chmod(0o555)
        paddle.save([2], path)
        with pytest.raises(ValueError, match="cannot store"):
            paddle.save([bytes(10**6), paddle.CPUPlace()], path)
        with pytest.raises(PermissionError, match="other"):
            paddle.save([3], path.with_name("other"))
        assert paddle.load(path) == [2]

    as_ordinary_user(check)


@pytest.mark.parametrize("may_give_away", [True, False])
def test_the_owner_is_kept(tmp_path, monkeypatch, may_give_away):
    def refuse(*_):
        raise PermissionError

    if os.geteuid() != 0:
        pytest.skip("only root can make another user's file")
    paddle.save([1], path := tmp_path / "state")
    os.chown(path, NOBODY, NOBODY)
    os.utime(path, (0, 0))
    path.chmod(0o664)
    if not may_give_away:
        monkeypatch.setattr(os, "chown", refuse)
    paddle.save([2], path)
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (NOBODY, NOBODY, 0o664)
    assert status.st_mtime > 0 and paddle.load(path) == [2]


def test_the_users_previous_files_are_left_alone(saved, paddle_version):
    paddle_version("2.6")
    saved.save(saved.network())
    theirs = {f"{name}.previous": b"mine" for name in saved.contents()}
    for name, contents in theirs.items():
        (saved.folder / name).write_bytes(contents)
    saved.save(saved.network(paddle.nn.Sigmoid))
    assert len(saved.contents()) == 2 * len(theirs)
    paddle_version("3.3")
    with pytest.warns(UserWarning, match=r"now .*pdmodel\.previous\.1"):
        saved.save(saved.network())
    assert saved.contents().items() > theirs.items()
    assert atomic.set_aside(str(saved.file(".pdmodel"))) == ".previous.1"


@pytest.mark.parametrize("suffixes", [[".json"], [".json", ".pdiparams"]])
def test_a_backup_beside_a_model_is_not_part_of_it(saved, suffixes):
    saved.save(saved.network())
    for suffix in suffixes:
        shutil.copy(saved.file(suffix), saved.file(".bak" + suffix))
    saved.save(new := saved.network())
    layer = paddle.jit.load(saved.prefix)
    assert saved.answer(layer) == saved.answer(new) and len(layer.parameters()) == 2
    with pytest.raises(ValueError, match=r"bak is not a method.*(does not exist|other values)"):
        saved.answer(layer.bak)


def test_a_forked_child_saves_in_the_background_by_itself(tmp_path):
    def child():
        paddle.async_save({"n": 2}, tmp_path / "awaited")
        paddle.clear_async_save_task_queue()
        assert (tmp_path / "awaited").exists()
        paddle.async_save({"n": 3}, tmp_path / "left")

    os.mkfifo(pipe := tmp_path / "pipe")
    paddle.async_save({"n": 1}, pipe)  # it is still under way at the fork
    try:
        assert succeeds_in_child(child)
    finally:
        pipe.read_bytes()
    paddle.clear_async_save_task_queue()
    assert paddle.load(tmp_path / "left") == {"n": 3}


def test_a_background_save_keeps_its_folder_and_its_turn(tmp_path, monkeypatch):
    os.mkfifo(pipe := tmp_path / "pipe")
    monkeypatch.chdir(tmp_path)
    paddle.async_save({}, pipe)  # holds up the writer until it is read
    paddle.async_save({"n": 1}, "first")
    paddle.async_save({"n": 1}, "second")
    monkeypatch.chdir(tmp_path.parent)
    threading.Timer(0.05, pipe.read_bytes).start()
    paddle.save({"n": 2}, tmp_path / "second")
    paddle.clear_async_save_task_queue()
    assert [paddle.load(tmp_path / name)["n"] for name in ("first", "second")] == [1, 2]
