"""Every test starts in eager mode, with fresh programs, names, scope and seed.

It starts on the CPU, unless it is marked `cuda` or `--on-gpu` is given.
"""

import gc
import ipaddress
import sys

import pytest
import torch

import paddleshim as paddle
from paddleshim._core import place, unique_name, versions
from paddleshim._ir import editor

editor.VERIFIES = True
versions.select("3.3")
torch.set_num_threads(1)
torch.backends.cudnn.allow_tf32 = False  # so that a GPU's results can be compared with the CPU's


def refuse_other_hosts(event, arguments):
    """A test that would download something fails instead."""
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    try:
        local = host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        local = False
    assert local, f"tests may talk to loopback only, not to {host}"


sys.addaudithook(refuse_other_hosts)


def pytest_addoption(parser):
    parser.addoption("--on-gpu", action="store_true", help="start every test on the GPU")
    parser.addoption("--stand-in", action="store_true", help="run the `cuda` tests on the CPU")


def pytest_configure(config):
    if config.getoption("stand_in"):
        place.force_device("cpu")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The collected tests last for the whole run, so the garbage collector need not visit them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(autouse=True)
def fresh_state(request):
    on_gpu = request.config.getoption("on_gpu") or request.node.get_closest_marker("cuda")
    paddle.set_device("gpu" if on_gpu else "cpu")
    # `torch.manual_seed` is slow: it notes a traceback for each kind of device that is not in use.
    (torch if on_gpu else torch.default_generator).manual_seed(0)
    programs = paddle.static.program_guard(paddle.static.Program(), paddle.static.Program())
    with programs, paddle.static.scope_guard(paddle.static.Scope()), unique_name.guard():
        yield
    paddle.disable_static()
    paddle.set_default_dtype("float32")
    versions.select("3.3")


@pytest.fixture
def static():
    """Static mode. Gives a function that runs the startup program once, then the main program."""
    paddle.enable_static()
    executor = paddle.static.Executor()
    started = []

    def run(fetch, **feed):
        if not started:
            started.append(executor.run(paddle.static.default_startup_program()))
        results = executor.run(feed=feed, fetch_list=fetch)
        return results if isinstance(fetch, (list, tuple)) else results[0]

    return run


@pytest.fixture
def paddle_version():
    """Gives a function that selects an older release for the rest of the test."""
    return versions.select


def pytest_runtest_setup(item):
    has_device = torch.cuda.is_available() or item.config.getoption("stand_in")
    if item.get_closest_marker("cuda") and not has_device:
        pytest.skip("needs a GPU")
