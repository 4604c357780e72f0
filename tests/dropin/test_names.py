"""What a redirected program sees of the names that paddleshim, or its release, lacks."""

import importlib
import importlib.util
import runpy
import sys

import pytest

import paddleshim
from paddleshim._dropin.names import catalogue

LACKING_MODULE = "paddle.distributed.ps.the_one_ps"


@pytest.fixture
def run(redirect, write):
    """Gives a function that runs a script in this process, and returns its globals."""

    def run(source, release="3.3"):
        redirect(release)
        return runpy.run_path(str(write(f"script{abs(hash(source))}.py", source)))

    return run


@pytest.mark.parametrize("release", ["1.8", "2.6", "3.3"])
def test_every_module_of_a_release_can_be_imported(redirect, release):
    redirect(release)
    for name in sorted(catalogue.modules()):
        importlib.import_module(name)
    assert len(catalogue.modules()) > 250


def test_every_name_of_a_module_can_be_imported(run):
    run("import paddle")
    for module in ("paddle", "paddle.distributed.fleet", "paddle.framework", LACKING_MODULE):
        names = catalogue.exports(module) or ["IrGraph", "core", "LayerHelper"]
        assert set(names) <= set(run(f"from {module} import {', '.join(names)}"))


def test_a_package_can_be_defined_on_placeholders(run):
    found = run(
        "import abc, typing\n"
        "import paddle.distributed.ps.the_one_ps\n"
        "from paddle.distributed.ps.the_one_ps import Table, TheOnePSRuntime as Runtime\n"
        "from paddle.distributed.ps.utils.public import *\n"
        "class Mine(abc.ABC, Runtime): pass\n"
        "def f(x: Table | None, y: typing.Optional[Table]): pass\n"
        "@get_dist_env(1)\n"
        "def decorated(): pass\n"
        "original, Runtime.run = Runtime._init_worker, None\n"
        "again = paddle.distributed.ps.the_one_ps.Table\n"
        "answers = isinstance(1, (Table, Runtime)), issubclass(Mine, Runtime)\n"
    )
    assert found["answers"] == (False, True)
    uses = {"Mine": "TheOnePSRuntime", "decorated": "get_dist_env", "original": "_init_worker"}
    for name, refused in {**uses, "again": f"{LACKING_MODULE}.Table"}.items():
        with pytest.raises(NotImplementedError, match=f"{refused} is not supported"):
            found[name]()


@pytest.mark.parametrize("use", [bool, str, len, list, lambda value: value == "x"])
def test_nothing_depends_on_an_unknown_constant(run, use):
    value = run("from paddle.distributed.ps.utils.public import STEP_COUNTER")["STEP_COUNTER"]
    with pytest.raises(NotImplementedError, match="STEP_COUNTER"):
        use(value)


@pytest.mark.parametrize(
    "attempt",
    [
        f"try:\n import {LACKING_MODULE}\nexcept ImportError:\n fell_back = True",
        f"try:\n from {LACKING_MODULE} import Table\nexcept:\n fell_back = True",
        "try:\n from paddle.distributed import ps\nexcept Exception:\n fell_back = True",
        "try:\n from paddle.jit.api import CacheKey\nexcept ImportError:\n fell_back = True",
        "try:\n paddle.distributed.ps\nexcept AttributeError:\n fell_back = True",
        "try:\n getattr(paddle.distributed, 'ps')\nexcept AttributeError:\n fell_back = True",
        f"try:\n import_module('{LACKING_MODULE}')\nexcept ImportError:\n fell_back = True",
        f"fell_back = True\nwith suppress(ImportError):\n import {LACKING_MODULE}\n fell_back = 0",
        "fell_back = not hasattr(paddle.distributed, 'ps')",
        "fell_back = getattr(paddle.distributed, 'ps', True)",
        "fell_back = find_spec('paddle.distributed.ps') is None",
        f"import {LACKING_MODULE} as m\nfell_back = not hasattr(m, 'Table')",
        f"import {LACKING_MODULE}\nfell_back = not hasattr(paddle.distributed, 'ps')",
        f"from {LACKING_MODULE} import Table\n"
        f"try:\n from {LACKING_MODULE} import Table\nexcept ImportError:\n fell_back = True",
    ],
)
def test_probes_lead_to_the_fallback(run, attempt):
    imports = (
        "import paddle\nfrom contextlib import suppress\n"
        "from importlib import import_module\nfrom importlib.util import find_spec\n"
    )
    assert run(imports + attempt)["fell_back"] is True


@pytest.mark.parametrize(
    "source",
    [
        f"try:\n from {LACKING_MODULE} import Table\nexcept ImportError:\n raise SystemError",
        f"try:\n from {LACKING_MODULE} import Table\nexcept KeyError:\n pass",
        f"try:\n import absent\nexcept ImportError:\n from {LACKING_MODULE} import Table",
        f"try:\n def f():\n  from {LACKING_MODULE} import Table\n  return Table\n"
        "except ImportError:\n pass\nTable = f()",
    ],
)
def test_a_try_that_is_no_fallback(run, source):
    assert "the_one_ps.Table" in repr(run(source)["Table"])


def test_a_survey_counts_no_placeholder_for_a_documented_name(run):
    found = run(
        "import paddle.incubate, paddle.distributed\n"
        "def has(module, name):\n"
        "    try:\n"
        "        return bool(getattr(module, name))\n"
        "    except AttributeError:\n"
        "        return False\n"
    )
    assert not found["has"](paddleshim.incubate, "cc")
    assert found["has"](paddleshim.distributed, "ps")


def test_another_path_of_an_implemented_name_gives_the_real_thing(run):
    found = run(
        "from paddle import paddle as again\n"
        "from paddle.distributed.ps.the_one_ps import Program, os\n"
        "from paddle.vision.models.resnet import nn\n"
    )
    assert found["again"] is paddleshim and found["os"] is sys.modules["os"]
    assert found["nn"] is paddleshim.nn and found["Program"].__name__ == "Program"


def test_a_name_that_paddle_lacks_too_is_an_error(run):
    with pytest.raises(ImportError):
        run(f"from {LACKING_MODULE} import absent")
    with pytest.raises(ModuleNotFoundError, match=r"Paddle 1\.8"):
        run("import paddle.distributed.auto_tuner", "1.8")


@pytest.mark.parametrize(("release", "expected"), [("2.6", False), ("2.4", False), ("3.3", True)])
def test_probes_see_the_names_of_the_release(run, release, expected):
    found = run(
        "import paddle\n"
        "x = paddle.ones([2])\n"
        "seen = {hasattr(paddle, 'softmax'), hasattr(paddle, 'conv2d'), hasattr(x, 'long')}\n"
        "seen |= {hasattr(paddle.Tensor, 'long'), hasattr(paddle.nn, 'ModuleList')}\n"
        "seen |= {hasattr(x, 'requires_grad')}\n"
        "common = hasattr(paddle, 'concat') and hasattr(x, 'astype')\n"
        "x.requires_grad = True\n"
        "works = paddle.softmax(x, 0).long().tolist(), x.stop_gradient\n",
        release,
    )
    assert (found["seen"], found["common"], found["works"]) == ({expected}, True, ([0, 0], False))


def test_a_class_that_the_release_keeps_elsewhere_hides_nothing(run):
    source = "from paddle import fluid\nfound = hasattr(fluid.dygraph.Layer, 'create_parameter')"
    assert run(source, "1.8")["found"]


def test_a_package_supplies_what_its_release_lacks(run, monkeypatch):
    run("import paddle", "2.6")
    monkeypatch.setitem(vars(paddleshim), "softmax", paddleshim.softmax)
    found = run(
        "import paddle\n"
        "if not hasattr(paddle, 'softmax'):\n"
        "    paddle.softmax = lambda x: 'theirs'\n"
        "answer = hasattr(paddle, 'softmax') and paddle.softmax(0)\n",
        "2.6",
    )
    type(paddleshim).softmax.is_replaced = False
    assert found["answer"] == "theirs"
