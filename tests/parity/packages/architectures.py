"""A forward and a backward pass of the models of PaddleClas, -Seg, -Detection and -NLP.

    export PYTHONPATH=PACKAGES
    REAL/bin/python architectures.py record ANSWERS     # real Paddle; skips what it has recorded
    paddleshim run architectures.py check ANSWERS

Both take `--only REGEX`, and `--all` for every variant instead of one of each family. A rounding
error that flips a ReLU can move a gradient too far, but not with every `--draw`, nor with
`--double`, which runs an image model in float64. To find the layer behind a mismatch:
`paddleshim compare --paddle REAL/bin/python architectures.py run NAME`.

Weights, inputs and random draws come from numpy. Models run in training mode, with dropout off and
batch normalisation on its running statistics: those of so small a batch would magnify rounding
errors. Detectors also predict. Nothing is downloaded. For a model that Paddle 3 itself refuses,
record with Paddle 2.6 and check with `--paddle-version 2.6`.
"""

import argparse
import collections
import functools
import json
import multiprocessing
import re
import sys
import traceback
import zlib
from pathlib import Path

import numpy as np
import offline  # noqa: F401
import paddle
from catalogue import catalogue

OUTPUT_RTOL, GRADIENT_RTOL = 1e-3, 1e-2
#: A prime number of draws, repeated as needed: fresh ones would take longer than the models do.
POOL = np.random.RandomState(0).standard_normal(1_000_003).astype("float32")


def noise(key, shape):
    start, size = zlib.crc32(key.encode()) % len(POOL), int(np.prod(shape))
    fits = start + size <= len(POOL)
    draws = POOL[start : start + size] if fits else np.resize(np.roll(POOL, -start), size)
    return draws.reshape(shape).astype(paddle.get_default_dtype(), copy=False)


def is_float(tensor):
    return tensor.dtype in (paddle.float32, paddle.float64)


def fill(model, gain):
    """Set every parameter. Buffers, which hold masks and tables, stay unless they were drawn."""
    drawn = [(key, buffer) for key, buffer in model.named_buffers() if key.endswith(".mu")]
    for key, tensor in [*model.named_parameters(), *drawn]:
        shape, leaf = list(tensor.shape), key.rpartition(".")[2]
        if not is_float(tensor) or "head.proj_conv" in key:
            continue
        values = noise(key, shape)
        if leaf == "_variance":
            values = 1 + 0.1 * np.tanh(values)
        elif len(shape) <= 1:
            values = (leaf in ("weight", "scale", "gamma")) + 0.1 * values
        else:
            values = values * float(
                gain / np.sqrt(shape[0] if len(shape) == 2 else np.prod(shape[1:]))
            )
        tensor.set_value(np.asarray(values, tensor.numpy().dtype))


def remove_chance():
    """Take the packages' own random draws from numpy."""

    def filled(draw, shape, dtype=None):
        return paddle.to_tensor(draw([int(size) for size in shape])).astype(
            dtype or paddle.get_default_dtype()
        )

    def randperm(n, dtype="int64"):
        return paddle.to_tensor(np.random.permutation(int(n)).astype(dtype))

    paddle.rand = functools.partial(filled, np.random.random_sample)
    paddle.randn = functools.partial(filled, np.random.standard_normal)
    paddle.randperm = randperm
    paddle.nn.functional.dropout = lambda x, *args, **kwargs: x
    paddle.nn.SyncBatchNorm = paddle.nn.BatchNorm2D  # Paddle has no CPU kernel for it
    np.random.seed(0)


def training_mode(model):
    model.train()
    for layer in model.sublayers():
        names = " ".join(cls.__name__ for cls in type(layer).__mro__)
        if re.search(
            r"\b(_?BatchNorm\w*|Dropout\w*|DropPath|DropBlock|MultiHeadAttention)\b", names
        ):
            layer.training = False


def tensors(value, path):
    if isinstance(value, paddle.Tensor):
        yield path, value
    elif isinstance(value, (dict, list, tuple)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from tensors(item, f"{path}.{key}")


def sketch(tensor):
    """The shape, the dtype and eight random sums, whose distances stand for the tensors' own."""
    array = np.asarray(tensor.numpy())
    weighted = array.ravel() * noise("sketch", [array.size])
    sums = [float(part.sum(dtype="float64")) for part in np.array_split(weighted, 8)]
    return {"shape": list(array.shape), "dtype": str(array.dtype), "sums": sums}


def passes(case):
    """The sketch of every output and gradient."""
    remove_chance()
    model, inputs = case.build(noise)
    for layer in model.sublayers() if paddle.get_default_dtype() == "float64" else ():
        if isinstance(layer, paddle.nn.BatchNorm):  # it does not follow the default dtype
            layer.to(dtype="float64")
    fill(model, case.gain)
    results = {}
    if case.predicts:
        model.eval()
        with paddle.no_grad():
            results.update({k: sketch(t) for k, t in tensors(model(*inputs()), "prediction")})
    training_mode(model)
    outputs = dict(tensors(model(*inputs()), "output"))
    results.update({key: sketch(tensor) for key, tensor in outputs.items()})
    terms = [
        (tensor * paddle.to_tensor(noise(key, tensor.shape))).sum()
        for key, tensor in outputs.items()
        if is_float(tensor) and not tensor.stop_gradient
    ]
    functools.reduce(paddle.add, terms).backward()
    for key, parameter in model.named_parameters():
        if parameter.grad is not None:
            results[f"gradient.{key}"] = sketch(parameter.grad)
    if not all(np.isfinite(result["sums"]).all() for result in results.values()):
        raise FloatingPointError("a result is not finite")
    return results


def isolated(case):
    """`passes` in a process of its own, since packages keep global state and Paddle may crash."""
    reader, writer = multiprocessing.Pipe(duplex=False)

    def work():
        try:
            writer.send({"results": passes(case)})
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            frames = [frame for frame in frames if "/paddle/" not in frame.filename][-4:]
            where = " < ".join(f"{Path(f.filename).name}:{f.lineno}" for f in reversed(frames))
            writer.send({"error": f"{error!r:.300} at {where}"})

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    writer.close()
    try:
        return reader.recv()
    except EOFError:
        return {"error": "the process died"}
    finally:
        process.join()


def errors(expected, actual):
    """Each result's error, as a multiple of its tolerance."""
    # A gradient that should be zero is all rounding, so it is measured against its neighbours.
    largest = collections.defaultdict(float)
    for key, result in expected.items():
        for owner in (key.rsplit(".", 1)[0], key.rsplit(".", 2)[0], key.split(".")[0]):
            largest[owner] = max(largest[owner], np.linalg.norm(result["sums"]))
    for key in {**expected, **actual}:
        if key not in expected or key not in actual:
            present = expected.get(key) or actual[key]
            if any(present["sums"]) or not key.startswith("gradient"):
                yield np.inf, f"{key} is {'missing' if key in expected else 'extra'}"
            continue
        want, got = expected[key], actual[key]
        if (want["shape"], want["dtype"]) != (got["shape"], got["dtype"]):
            yield (
                np.inf,
                f"{key} is {got['dtype']}{got['shape']}, not {want['dtype']}{want['shape']}",
            )
            continue
        size = np.linalg.norm(want["sums"])
        if key.startswith("gradient"):
            floor = max(largest[key.rsplit(".", 1)[0]] / 10, largest[key.rsplit(".", 2)[0]] / 1e4)
            allowed = GRADIENT_RTOL * max(size, floor or largest["gradient"] / 1e4)
        else:
            allowed = OUTPUT_RTOL * size
        yield np.linalg.norm(np.subtract(want["sums"], got["sums"])) / (allowed + 1e-30), key


def record(case, file):
    if file.exists():
        return None
    answer = isolated(case)
    file.write_text(json.dumps(answer))
    return ("fails on Paddle", answer["error"]) if "error" in answer else ("recorded", "")


def check(case, file):
    if not file.exists():
        return "not recorded", ""
    expected = json.loads(file.read_text())
    if "error" in expected:
        return "fails on Paddle", expected["error"]
    actual = isolated(case)
    if "error" in actual:
        return "differs", actual["error"]
    found = list(errors(expected["results"], actual["results"]))
    if wrong := [f"{key} ({size:.3g})" for size, key in found if size > 1]:
        return "differs", f"{len(wrong)} of {len(found)}: {', '.join(wrong[:3])}"
    return "matches", f"{len(found)} tensors, worst at {max(found)[0]:.2%} of the tolerance"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["record", "check", "run"])
    parser.add_argument("target", help="the folder of answers, or for `run` a model's name")
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--all", action="store_true", help="every variant")
    parser.add_argument("--draw", type=int, default=0, help="other weights and inputs")
    parser.add_argument("--double", action="store_true", help="float64, to rule out rounding")
    options = parser.parse_args()
    if options.double:
        paddle.set_default_dtype("float64")
    if options.draw:
        POOL[:] = np.random.RandomState(options.draw).standard_normal(len(POOL))
    if options.action == "run":
        passes(catalogue(f"^{options.target}$", every_variant=True)[options.target])
        return 0
    if (options.action == "check") != (paddle.__name__ == "paddleshim"):
        parser.error("record with real Paddle, and check with paddleshim")
    folder = Path(
        options.target, f"{paddle.__version__}-{options.draw}{'-double' * options.double}"
    )
    folder.mkdir(parents=True, exist_ok=True)
    act, counts = {"record": record, "check": check}[options.action], collections.Counter()
    for name, case in catalogue(options.only, options.all).items():
        if outcome := act(case, folder / f"{name}.json"):
            counts[outcome[0]] += 1
            print(f"{outcome[0]:16}{name}  {outcome[1]}", flush=True)
    print(", ".join(f"{verdict}: {count}" for verdict, count in counts.items()))
    return int(counts["differs"] > 0)


if __name__ == "__main__":
    sys.exit(main())
