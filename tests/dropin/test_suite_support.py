"""Test files get `paddleshim.testing` for the support modules of Paddle's suites."""

import sys

import pytest

from paddleshim._dropin.suite_support import SupportFinder

PADDLES = "from testsuite import append_input_output, OpProtoHolder\nclass OpTest(object): ..."
SUITE = """
import numpy as np
from dygraph_to_static_utils import Dy2StTestBase, test_ast_only
from op_test import OpTest

class TestRelu(OpTest):
    expected = [0.0, 2.0]

    def test_output(self):
        self.op_type, self.inputs = "relu", {"X": np.array([-1.0, 2.0])}
        self.outputs = {"Out": np.array(self.expected)}
        self.check_output()

class TestWrong(TestRelu):
    expected = [0.0, 3.0]

class TestStatic(Dy2StTestBase):
    @test_ast_only
    def test_once(self):
        self.assertTrue(True)
"""


@pytest.mark.parametrize(
    ("name", "source", "is_ours"),
    [
        ("op_test", None, True),
        ("eager_op_test", PADDLES, True),
        ("op_test", "class OpTest(object): ...", False),
        ("op", None, False),
    ],
)
def test_only_a_missing_module_or_paddles_own_is_replaced(
    write, monkeypatch, name, source, is_ours
):
    folder = write(f"{name}.py" if source else "other.py", source or "").parent
    monkeypatch.setattr(sys, "path", [str(folder)])
    assert (SupportFinder().find_spec(name) is not None) == is_ours


def test_pytest_runs_a_suite_beside_paddles_op_test(write, python, package_root):
    write("op_test.py", PADDLES)
    write("test_relu.py", SUITE)
    plugin = ("-p", "paddleshim._dropin.pytest_plugin", "--paddleshim")
    variables = {"PYTHONPATH": str(package_root), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert "1 failed, 2 passed in" in python("-m", "pytest", *plugin, **variables).stdout
