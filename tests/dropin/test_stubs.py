import ast

import pytest

from paddleshim._dropin.commands import stubs


def test_stubs_show_what_is_derived(tmp_path):
    stubs.main([str(tmp_path)])
    root = tmp_path / "paddle"
    trees = {path: ast.parse(path.read_text("utf-8")) for path in root.rglob("*.pyi")}

    def definitions(node):
        return {item.name: item for item in node.body if hasattr(item, "name")}

    add = definitions(trees[root / "__init__.pyi"])["add"]
    assert [parameter.arg for parameter in add.args.args[:2]] == ["x", "y"]
    assert [parameter.arg for parameter in add.args.kwonlyargs][-1] == "out"
    methods = definitions(definitions(trees[root / "_core/tensor.pyi"])["TensorBase"])
    assert {"add", "add_", "__add__"} <= methods.keys()
    twin = (tmp_path / "paddleshim/__init__.pyi").read_text("utf-8")
    assert "def add(" in twin and "from paddleshim." in twin and "from paddle." not in twin


def test_stubs_are_not_written_over_source(package_root, capsys):
    with pytest.raises(SystemExit, match="2"):
        stubs.main([str(package_root)])
    assert "would hide" in capsys.readouterr().err
