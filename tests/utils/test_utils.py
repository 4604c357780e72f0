"""The small functions of `paddle.utils`."""

import collections

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import utils
from paddleshim.utils import environments


def test_nests_go_by_sorted_key_and_keep_their_types():
    point = collections.namedtuple("point", "x y")
    nest = {"b": [1, point(2, "three")], "a": 0}
    assert utils.flatten(nest) == [0, 1, 2, "three"]
    doubled = utils.map_structure(lambda a, b: a + b, nest, nest)
    assert list(doubled) == ["b", "a"] and doubled["b"][1].y == "threethree"
    with pytest.raises(ValueError, match="4 leaves"):
        utils.pack_sequence_as(nest, [1])
    utils.assert_same_structure([1, (2,)], (3, [4]), check_types=False)
    with pytest.raises(TypeError):
        utils.assert_same_structure([1], (1,))
    with pytest.raises(ValueError):
        utils.assert_same_structure([1, [2]], [[1], 2])


def test_require_version(paddle_version):
    utils.require_version("2.6", "3.3.1")
    paddle_version("2.4")
    with pytest.raises(Exception, match=r"2\.6 or later"):
        utils.require_version("2.6")
    with pytest.raises(ValueError):
        utils.require_version("new")


def test_deprecated():
    def old():
        """Old."""
        return 1

    with pytest.warns(UserWarning, match=r"since 2\.0.*paddle\.new"):
        assert utils.deprecated("paddle.new", "2.0", level=1)(old)() == 1
    with pytest.raises(RuntimeError, match="deprecated"):
        utils.deprecated(level=2)(old)()


def test_try_import():
    assert utils.try_import("numpy") is np
    with pytest.raises(ImportError, match="pip install absent_package"):
        utils.try_import("absent_package.inner")


def test_switching_names():
    assert utils.unique_name.generate("fc") == "fc_0"
    before = utils.unique_name.switch()
    assert utils.unique_name.generate("fc") == "fc_0"
    utils.unique_name.switch(*before)
    assert utils.unique_name.generate("fc") == "fc_1"


def test_environment_variables(monkeypatch):
    monkeypatch.setenv("A_SWITCH", "on")
    switch = environments.BooleanEnvironmentVariable("A_SWITCH", False)
    with environments.EnvironmentVariableGuard(switch, False):
        assert switch.get() is False
    assert switch.get() is True


def test_dlpack_shares_memory_unless_told_to_copy():
    array = np.zeros(2)
    shared = paddle.from_dlpack(paddle.to_dlpack(paddle.from_dlpack(array)))
    copied = paddle.from_dlpack(array, copy=True)
    array[0] = 1
    assert (shared.tolist(), copied.tolist()) == ([1, 0], [0, 0])
    with pytest.raises(TypeError):
        paddle.to_dlpack(array)


def test_import_only_names_refuse_use():

    class Mine(utils.profiler.cuda_profiler):
        pass

    with pytest.raises(NotImplementedError, match="cuda_profiler"):
        Mine()


def test_run_check(capsys):
    utils.run_check()
    assert "works" in capsys.readouterr().out
    assert paddle.in_dynamic_mode()
