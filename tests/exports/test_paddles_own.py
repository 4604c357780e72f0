"""Models that Paddle 3.3.1 and 2.6.2 exported give the outputs that they gave. See `record.py`."""

import collections
import io
import tarfile
from pathlib import Path

import numpy as np
import pytest
import strictly

import paddleshim as paddle

MODELS = collections.defaultdict(dict)
with tarfile.open(Path(__file__).parent / "paddles_own.tar.xz") as archive:
    for member in archive:
        model, _, file = member.name.partition("/")
        MODELS[model][file] = archive.extractfile(member).read()


@pytest.mark.parametrize("name", MODELS)
def test_model(static, name):
    files, executor = MODELS[name], paddle.static.Executor(paddle.CPUPlace())
    program, feeds, fetches = paddle.static.load_inference_model(
        None,
        executor,
        model_filename=files.get("model.json") or files["model.pdmodel"],
        params_filename=files.get("model.pdiparams"),
    )
    arrays = np.load(io.BytesIO(files["arrays.npz"]))
    outputs = executor.run(program, {feed: arrays[feed] for feed in feeds}, fetches)
    assert len(outputs) == sum(key.startswith("arr_") for key in arrays)
    for at, output in enumerate(outputs):
        limit = 1e-2 if output.dtype == "float16" else 1e-3
        strictly.assert_allclose(output, arrays[f"arr_{at}"], limit, limit)
