"""Imports all of paddleshim, saves, loads and launches, with what Windows lacks taken away.

test_windows.py runs this in a process of its own, in an empty folder and with an empty `PATH`.
"""

import importlib
import multiprocessing
import multiprocessing.reduction
import os
import pkgutil
import signal
import sys
import warnings
from pathlib import Path

import filelock  # noqa: F401
import numpy as np
import pytest  # noqa: F401
import scipy.special  # noqa: F401
import torch.distributed.rpc

POSIX_ONLY = {
    os: "fork register_at_fork killpg setsid getpgid getuid geteuid chown fchmod mkfifo O_TMPFILE "
    "O_NONBLOCK sched_getaffinity sysconf uname pread",
    signal: "SIGKILL SIGHUP SIGQUIT SIGCHLD SIGALRM SIGUSR1 SIGPIPE alarm pthread_sigmask",
    multiprocessing.reduction: "DupFd",
}


def is_open(path):
    links = Path("/proc/self/fd").iterdir()
    return os.path.realpath(path) in map(os.path.realpath, links)


def windows_rules(event, arguments):
    """An open file cannot be renamed, replaced or removed."""
    if event in ("os.rename", "os.remove"):
        for path in arguments[: 2 if event == "os.rename" else 1]:
            if is_open(path):
                raise PermissionError(f"{path} is being used")


def take_away():
    """Libraries choose by `sys.platform` as they load, so each is loaded before that changes."""
    for name in ("distributed.fsdp", "distributed.tensor", "_dynamo"):
        importlib.import_module(f"torch.{name}")
    for module, names in POSIX_ONLY.items():
        for name in names.split():
            vars(module).pop(name, None)
    sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
    multiprocessing.set_start_method("spawn")
    store = torch.distributed.TCPStore

    def without_libuv(*arguments, use_libuv=True, **options):
        assert not use_libuv, "torch was built without libuv"
        return store(*arguments, use_libuv=False, **options)

    torch.distributed.TCPStore = without_libuv
    sys.platform = "win32"
    sys.addaudithook(windows_rules)


def save_and_load(paddle):
    net, x = paddle.nn.Linear(2, 2), paddle.ones([1, 2])
    for _ in range(2):  # the second time replaces files that have been read
        net.bias.set_value(net.bias + 1)
        paddle.save(net.state_dict(), "\u6a21\u578b/weights.pdparams")
        state = paddle.load("\u6a21\u578b/weights.pdparams")
        paddle.jit.save(net, "\u6a21\u578b/model", [x])
        loaded = paddle.jit.load("\u6a21\u578b/model")
        np.testing.assert_array_equal(state["bias"], net.bias)
        np.testing.assert_allclose(loaded(x), net(x), rtol=1e-6)


def read_batches(paddle):
    """As in Paddle there are no workers, so a script needs no guard around its main part."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        loader = paddle.io.DataLoader(range(3), batch_size=2, num_workers=2)
    assert [batch.tolist() for batch in loader] == [[0, 1], [2]]
    assert "num_workers=0" in str(caught[0].message)


#: Rank 1 fails once rank 0 has spoken, and rank 0 would go on for a long time.
SCRIPT = """
import os, time
if os.environ["PADDLE_TRAINER_ID"] == "0":
    print("\\u8bad\\u7ec3")
    open("spoken", "w").close()
    time.sleep(600)
while not os.path.exists("spoken"):
    time.sleep(0.05)
raise SystemExit(7)
"""


if __name__ == "__main__":
    take_away()
    import paddleshim

    for found in pkgutil.walk_packages(paddleshim.__path__, "paddleshim."):
        if not found.name.endswith(("__main__", "sitecustomize", "compiled_forms")):
            importlib.import_module(found.name)
    save_and_load(paddleshim)
    read_batches(paddleshim)
    Path("train.py").write_text(SCRIPT, "utf-8")
    sys.argv[1:] = "--nproc_per_node=2", "train.py"
    importlib.import_module("paddleshim.distributed.launch.main").launch()
