"""Random numbers."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import builds, k, size_of
from paddleshim._ops.families.creation import SHAPE, shape_for_batch
from paddleshim._ops.lowering import unwritten
from paddleshim._ops.schema import PLACE, define, dtype_of, hint, legacy_only, long, longs, operand
from paddleshim._ops.schema import Attribute as A
from paddleshim._unsupported import require

_FLOAT32, _INT64 = dtype_of(torch.float32), dtype_of(torch.int64)
_MADE = {"dtype": _FLOAT32, "place": PLACE}
_NORMAL = {"mean": 0.0, "std": 1.0, "seed": 0}
_DIAGONAL = {"diag_num": 0, "diag_step": 0, "diag_val": 1.0}
_UNIFORM = {"min": -1.0, "max": 1.0, "seed": 0, **_DIAGONAL}
_FOR_BATCH: dict[str, Any] = {"shape": [], "input_dim_idx": 0, "output_dim_idx": 0}

define(
    "uniform:uniform_random",
    "",
    shape=SHAPE,
    dtype=_FLOAT32,
    min=operand(-1.0),
    max=operand(1.0),
    seed=0,
    place=PLACE,
    **{name: legacy_only(value) for name, value in _DIAGONAL.items()},
)
define("uniform_inplace:uniform_random_inplace", "x", **_UNIFORM)
define("uniform_random_batch_size_like", "input", **_FOR_BATCH, **_UNIFORM, dtype=_FLOAT32)
define("gaussian:gaussian_random", "", shape=SHAPE, **_NORMAL, **_MADE)
define("gaussian_inplace:", "x", **_NORMAL)
define(
    "legacy_gaussian_for_batch:gaussian_random_batch_size_like",
    "input",
    **_FOR_BATCH,
    **_NORMAL,
    dtype=_FLOAT32,
)
define("truncated_gaussian_random", "", shape=[], **_NORMAL, a=-2.0, b=2.0, **_MADE)
define("randint", "", low=0, high=0, shape=SHAPE, dtype=_INT64, place=PLACE, seed=legacy_only(0))
define("randperm", "", n=0, dtype=_INT64, place=PLACE, seed=legacy_only(0))
define(
    "random:=randint_inplace",
    "x",
    **{"from": long(0, parameter="low"), "to": long(0, parameter="high")},
)
define("exponential_:exponential=exponential", "x -> out@x", lam=A(1.0, "lambda"))
define("bernoulli poisson standard_gamma:", "x")
define("binomial:", "count prob")
define("dirichlet", "alpha")
define("multinomial", "x", num_samples=operand(1), replacement=False)
define("legacy_sampling_id:sampling_id", "x", min=0.0, max=1.0, seed=0)
define("legacy_seed:seed", "", seed=0, deterministic=False, rng_name=hint(""))
define("legacy_random_crop:random_crop", "x seed -> out seed_out?", shape=longs([]), startup_seed=0)


unwritten("exponential", "randint_inplace", because="Paddle's operator overwrites its operand")


def _with_diagonal(x: TensorBase, diag_num: int, diag_step: int, diag_val: float) -> Any:
    return k.set_every(x, diag_step + 1, diag_num, diag_val) if diag_num > 0 else x


@builds("uniform")
def _uniform(shape: Any, dtype: Any, min: Any, max: Any, seed: int, **diagonal: Any) -> Any:
    return _with_diagonal(k.uniform(shape, dtype, min, max, seed), **diagonal)


@builds("uniform_inplace")
def _uniform_inplace(x: TensorBase, min: float, max: float, seed: int, **diagonal: Any) -> Any:
    return _with_diagonal(k.uniform_inplace(x, min, max, seed), **diagonal)


@builds("uniform_random_batch_size_like legacy_gaussian_for_batch")
def _for_batch(name: str, input: TensorBase, **options: Any) -> Any:
    shape = shape_for_batch(input, *map(options.pop, _FOR_BATCH))
    return _uniform(shape, **options) if "min" in options else k.gaussian(shape, **options)


@builds("legacy_sampling_id")
def _sampling_id(x: TensorBase, min: float, max: float, seed: int) -> Any:
    """For each row, the first column at which its running sum passes a uniform draw."""
    draws = k.uniform([size_of(x, 0), 1], x._spec.dtype, min, max, seed)
    return k.minimum(k.sum(k.less_equal(k.cumsum(x, 1), draws), 1), k.subtract(size_of(x, 1), 1))


@builds("legacy_seed")
def _seed(seed: int, deterministic: bool) -> Any:
    require(not deterministic, "a seed from a named generator")
    return k.full([1], seed, torch.int32) if seed else k.randint(1, 2**31 - 1, [1], torch.int32)


builds("legacy_random_crop")(lambda **arguments: k.seeded_crop(**arguments))
