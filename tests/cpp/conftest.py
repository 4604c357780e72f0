"""One build of the runtime and of `operators.cc` serves every test here."""

from pathlib import Path

import pytest
from cpp.expressions import EXPRESSIONS
from filelock import FileLock

from paddleshim.utils.cpp_extension import load

HERE = Path(__file__).parent


@pytest.fixture(scope="package", autouse=True)
def cache(tmp_path_factory, worker_id):
    """The workers of a parallel run share it, and so build once between them."""
    base = tmp_path_factory.getbasetemp()
    directory = (base if worker_id == "master" else base.parent) / "extensions"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PADDLE_EXTENSION_DIR", str(directory))
        yield directory


@pytest.fixture(scope="package")
def ops(cache):
    cache.mkdir(exist_ok=True)
    with FileLock(cache / "expressions.lock"):
        if not (header := cache / "expressions.h").exists():
            header.write_text("".join(f"CASE({text})\n" for text in EXPRESSIONS))
    sources = [HERE / "operators.cc", HERE.parents[1] / "docs" / "examples" / "softcap.cc"]
    return load("tested", sources, ["-O0"], extra_include_paths=[cache])
