import ast
import subprocess
import sys

import jedi
import pytest

from paddleshim._dropin.commands import stubs


def stubs_in(folder):
    return {path.relative_to(folder): path.read_text("utf-8") for path in folder.rglob("*.pyi")}


def parameters_seen(callee, package, root, *search):
    """The parameters that an editor offers for a call."""
    source = f"import {package} as paddle\nimport {package}.nn.functional as F\n{callee}("
    # As an editor does, it asks a Python of its own, where pytest has not hooked the imports.
    project = jedi.Project(root, environment_path=sys.executable, added_sys_path=search)
    script = jedi.Script(source, project=project)
    return [parameter.name for parameter in script.get_signatures()[0].params]


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", tmp_path_factory.getbasetemp() / "jedi")


def test_the_shipped_stubs_are_fresh(package_root, tmp_path):
    command = [sys.executable, "-m", "paddleshim._dropin.stubs", tmp_path]
    subprocess.run(command, cwd=package_root, check=True)
    shipped, fresh = stubs_in(package_root / "paddleshim"), stubs_in(tmp_path)
    stale = {path for path, _ in shipped.items() ^ fresh.items()}
    assert not stale, "run python -m paddleshim._dropin.stubs"


@pytest.mark.parametrize(
    ("callee", "first"),
    [
        ("paddle.tanh", "x name out"),
        ("paddle.tanh_", "x name"),
        ("paddle.linalg.det", "x"),
        ("F.cross_entropy", "input label weight"),
        ("paddle.Tensor.sum", "self axis dtype"),
        ("F.relu(x).sum", "axis dtype"),
        ("paddle.nn.Linear", "in_features out_features"),
        ("paddle.Model", "network"),
    ],
)
def test_editors_see_signatures_with_no_command_run(package_root, callee, first):
    assert " ".join(parameters_seen(callee, "paddleshim", package_root)).startswith(first)


def test_the_command_writes_stubs_for_the_name_paddle(package_root, tmp_path):
    stubs.main([str(tmp_path)])
    for text in stubs_in(tmp_path).values():
        ast.parse(text)
    for callee, first in [
        ("paddle.add", "x"),
        ("F.relu", "x"),
        ("paddle.nn.Linear", "in_features"),
    ]:
        assert parameters_seen(callee, "paddle", tmp_path, str(package_root))[0] == first


def test_stubs_are_not_written_over_source(tmp_path, capsys):
    (tmp_path / "paddle").mkdir()
    (tmp_path / "paddle/__init__.py").touch()
    with pytest.raises(SystemExit, match="2"):
        stubs.main([str(tmp_path)])
    assert "would hide" in capsys.readouterr().err
