"""`paddle.compat`, beyond the rows of its table."""

import builtins
import importlib
import sys

import numpy as np
import pytest
import torch

import paddleshim as paddle
from paddleshim import compat


def imported(statement, module="script"):
    scope = {"__name__": module}
    eval(compile(f"def run():\n {statement}\n return it", "<user>", "exec"), scope)
    return scope["run"]()


def test_import_torch_gives_paddle_while_the_real_torch_stays():
    plain = builtins.__import__
    with paddle.use_compat_guard():
        proxy = imported("import torch as it")
        assert (proxy.sin, proxy.nn.Linear, proxy.max) == (paddle.sin, compat.nn.Linear, compat.max)
        assert imported("import torch.nn.functional as it").relu is paddle.nn.functional.relu
        assert imported("from torch.nn.functional import pad as it") is compat.nn.functional.pad
        assert proxy.relu(proxy.tensor([-1.0, 2.0])).tolist() == [0, 2]
        assert sys.modules["torch"] is torch
        assert imported("import torch as it", "torch.fx") is torch
        assert imported("import torch as it", "paddleshim.nn") is torch
        with paddle.use_compat_guard(enable=False):
            assert imported("import torch as it") is torch
        with pytest.raises(ModuleNotFoundError):
            imported("import torch.fx as it")
    assert builtins.__import__ is plain


def test_scopes_add_up_and_reach_what_they_import(tmp_path, monkeypatch):
    (tmp_path / "scoped_kernels.py").write_text("import scoped_helper")
    (tmp_path / "scoped_helper.py").write_text("import torch")
    monkeypatch.syspath_prepend(tmp_path)
    paddle.enable_compat(scope="scoped_kernels", blocked_modules=["second.native"])
    try:
        with pytest.warns(UserWarning, match="scoped_kernels, second"):
            paddle.enable_compat(scope=["second"])
        assert importlib.import_module("scoped_kernels").scoped_helper.torch.sin is paddle.sin
        assert imported("import torch as it", "second.ops") is not torch
        assert imported("import torch as it", "second.native") is torch
        assert imported("import torch as it") is torch
    finally:
        paddle.disable_compat()
    with pytest.warns(UserWarning, match="not enabled"):
        paddle.disable_compat()


def test_out_takes_the_results():
    x, pair = paddle.to_tensor([[1.0, 4], [3, 2]]), (paddle.empty([0]), paddle.empty([0]))
    assert compat.max(x, 1, out=pair).indices is pair[1]
    assert [part.tolist() for part in pair] == [[4, 3], [1, 0]]
    with pytest.raises(TypeError, match="a pair of Tensors"):
        compat.sort(x, out=pair[0])


@pytest.mark.parametrize(
    "call",
    [
        lambda x: compat.max(x, None),
        lambda x: compat.max(x, keepdim=True),
        lambda x: compat.min(x, x, True),
        lambda x: compat.min(x, axis=0),
        lambda x: compat.split(x, 1.0),
    ],
)
def test_other_forms_of_call_are_refused(call):
    with pytest.raises(TypeError):
        call(paddle.ones([2]))


def test_equal_compares_across_dtypes():
    assert compat.equal(paddle.ones([2], "int32"), paddle.ones([2])) is True
    assert compat.equal(paddle.ones([2], "int32"), paddle.full([2], 1.5)) is False
    assert compat.equal(paddle.ones([2]), paddle.ones([1])) is False


def test_seed_is_reported():
    assert compat.seed() == paddle.random.initial_seed()


def test_linear_starts_as_torchs_does():
    layer = compat.nn.Linear(100, 30)
    before = layer.weight.numpy()
    layer.reset_parameters()
    assert before.shape == (30, 100)
    assert 0.09 < np.abs(before).max() <= 0.1
    assert not np.array_equal(before, layer.weight.numpy())
