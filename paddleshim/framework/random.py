"""`paddle.framework.random`: seeds, generator states and named generators."""

from paddleshim._kernels.generators import get_random_seed_generator, set_random_seed_generator
from paddleshim.tensor.generator import (
    get_cuda_rng_state,
    get_rng_state,
    seed,
    set_cuda_rng_state,
    set_rng_state,
)

__all__ = [
    "get_cuda_rng_state",
    "get_random_seed_generator",
    "get_rng_state",
    "seed",
    "set_cuda_rng_state",
    "set_random_seed_generator",
    "set_rng_state",
]
