"""What `paddle/extension.h` offers a kernel."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from cpp.expressions import EXPRESSIONS

import paddleshim as paddle

ATTRIBUTES = (True, -3, 2**40, 0.1, 0.1, "né", (1, 2), [2**41], np.array([0.5]), [0.3], ["", "ab"])
AS_READ = [1, -3, 2**40, float(np.float32(0.1)), 0.1, 3, 2, 2**41, 0.5, 0.3, 2]


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_an_expression_gives_what_python_gives(ops, text):
    given = {"x": paddle.rand([2, 3]), "y": paddle.rand([2, 3]), "i": paddle.to_tensor([1, 0])}
    names = {name: getattr(paddle, name, None) for name in re.findall(r"\w+", EXPRESSIONS[text])}
    expected = eval(EXPRESSIONS[text], names | given)
    result = ops.evaluate(*given.values(), text)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    assert result.tolist() == expected.tolist() or expected.is_floating_point()
    np.testing.assert_allclose(result.numpy(), expected.numpy(), rtol=1e-6)


def test_the_manual_lists_every_function():
    header = Path(paddle.sysconfig.get_include(), "paddleshim", "functions.h").read_text()
    names = re.findall(
        r"(?:PD_[A-Z_]+|_OP)\((\w+)|^(?:inline )?[\w:<>, ]+ (\w+)\(const", header, re.M
    )
    manual = (Path(__file__).parents[2] / "docs" / "cpp.md").read_text()
    assert {a or b for a, b in names} - set(re.findall(r"\w+", manual)) <= {"op", "pair", "Operand"}


def test_every_type_of_attribute(ops):
    assert ops.attributes(paddle.ones([1]), *ATTRIBUTES).tolist() == AS_READ


@pytest.mark.parametrize(
    ("at", "value"),
    [(0, 2), (1, 1.5), (1, 2**31), (3, "1"), (5, 1), (6, 1), (6, [0.5]), (10, "ab")],
)
def test_an_attribute_of_another_type_is_refused(ops, at, value):
    with pytest.raises(TypeError, match=r"attributes\(\): the attribute `.*` cannot be"):
        ops.attributes(paddle.ones([1]), *ATTRIBUTES[:at], value, *ATTRIBUTES[at + 1 :])


@pytest.mark.parametrize("suffix", [".json", ".pdmodel"])
def test_attributes_are_saved(ops, tmp_path, suffix, paddle_version):
    paddle_version("3.3" if suffix == ".json" else "2.6")
    function = paddle.jit.to_static(lambda x: ops.attributes(x, *ATTRIBUTES))
    paddle.jit.save(function, str(tmp_path / "m"), [paddle.static.InputSpec([1])])
    assert (tmp_path / f"m{suffix}").exists()
    assert paddle.jit.load(str(tmp_path / "m"))(paddle.ones([1])).tolist() == AS_READ


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_half_types_round_as_torch_does(ops, name):
    dtype = getattr(torch, name)
    every = torch.arange(-(2**15), 2**15, 7, dtype=torch.int16)
    exact, above = every.view(dtype).float(), (every + 1).view(dtype).float()
    ties = exact / 2 + above / 2
    limits = torch.tensor([65519.9, 65520, 1e38, 3.4e38, torch.inf, 2.0**-25, 1e-30, -0.0])
    x = torch.cat([exact, ties, ties.nextafter(exact), ties.nextafter(above), limits])
    half, back = getattr(ops, f"through_{name}")(paddle.to_tensor(x.numpy()))
    torch.testing.assert_close(half._t, x.to(dtype), rtol=0, atol=0, equal_nan=True)
    torch.testing.assert_close(back._t, x.to(dtype).float(), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_limits_and_a_plain_abs(ops, name):
    info = torch.finfo(getattr(torch, name))
    expected = [info.min, info.max, info.tiny, info.eps, torch.inf, 1.5, 1.5]
    assert getattr(ops, f"limits_{name}")().tolist() == expected


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "float64", "complex64", "complex128"])
def test_dispatch(ops, dtype):
    x = np.array([6 + 1j, 4 - 2j, 2] if "complex" in dtype else [6, 4, 2], dtype)
    result = ops.ratio(paddle.to_tensor(x)).numpy()
    assert result.dtype == dtype
    np.testing.assert_allclose(result, x[:-1] ** 2 / x[1:], rtol=1e-6)


def test_a_kernel_reads_what_a_lazy_view_shows(ops):
    x = torch.tensor([1 + 1j, 2 - 1j])
    for view in (x.conj(), x.conj().imag, x.real.flip(0), x.real[:1].expand(2)):
        expected = view[:1] ** 2 / view[1:]
        torch.testing.assert_close(ops.ratio(paddle._core.tensor.wrap(view))._t, expected)
    assert ops.ratio(paddle.to_tensor([2.0, 4.0])[::-1]).tolist() == [8]


def test_a_kernel_may_call_functions_from_its_own_threads(ops):
    assert ops.from_thread(paddle.ones([1])).tolist() == [2]


@pytest.mark.parametrize(
    ("how", "kind", "text"),
    [
        ("check", OSError, r'it was 1 check\n.*how != "check".*\n.*operators\.cc:\d+'),
        ("enforce", ValueError, r"\(InvalidArgument\) enforce is 100% wrong"),
        ("standard", OSError, "illogical"),
        ("number", OSError, "not a std::exception"),
        ("function", ValueError, "reshape"),
        ("rows", IndexError, "no rows from 0 to 99"),
        ("undefined", ValueError, "no elements"),
        ("dtype", ValueError, "as int32, but it is float32"),
        ("count", ValueError, "must return 1 tensors, but returned 2"),
    ],
)
def test_a_failure_becomes_a_python_exception(ops, how, kind, text):
    with pytest.raises(kind, match=text):
        ops.fail(paddle.ones([2]), how)


def test_a_dtype_without_a_kernel(ops):
    with pytest.raises(OSError, match=r"(?s)\"softcap\" .* `int32`.*softcap\.cc"):
        ops.softcap(paddle.ones([2], "int32"), 1.0)


def test_a_kernel_that_does_not_match_its_declaration(ops):
    with pytest.raises(TypeError, match=r"mismatched do not match .* how: int"):
        ops.mismatched(paddle.ones([2]), 1)
