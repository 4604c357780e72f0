"""`get_flags` and `set_flags`, and the names that `paddle.framework` gathers."""

import pytest
import torch

import paddleshim as paddle
from paddleshim.framework import flags


@pytest.fixture(autouse=True)
def restore_flags():
    names = ["FLAGS_cudnn_deterministic", "FLAGS_enable_pir_api", "FLAGS_max_inplace_grad_add"]
    before = paddle.get_flags(names)
    yield
    paddle.set_flags(before)


def test_honoured_flags():
    paddle.set_flags({"FLAGS_cudnn_deterministic": 1, "FLAGS_enable_pir_api": False})
    assert torch.backends.cudnn.deterministic is True
    assert paddle.static.Program().legacy


def test_the_environment_gives_first_values(monkeypatch):
    monkeypatch.setenv("FLAGS_max_inplace_grad_add", "8")
    monkeypatch.setenv("FLAGS_set_to_1d", "true")
    with pytest.warns(UserWarning, match="FLAGS_set_to_1d has no effect"):
        flags._read_environment()
    assert paddle.get_flags("FLAGS_max_inplace_grad_add") == {"FLAGS_max_inplace_grad_add": 8}


@pytest.mark.parametrize(
    ("setting", "error"),
    [
        ({"FLAGS_set_to_1d": True}, NotImplementedError),
        ({"FLAGS_no_such_flag": 1}, ValueError),
        ({"FLAGS_cudnn_deterministic": "perhaps"}, ValueError),
        (["FLAGS_cudnn_deterministic"], TypeError),
    ],
)
def test_refusals(setting, error):
    with pytest.raises(error):
        paddle.set_flags(setting)


def test_deferred_names_resolve():
    names = [name for name in dir(paddle.framework) if not name.startswith("__")]
    assert "core" in names
    assert [name for name in names if not hasattr(paddle.framework, name)] == []
