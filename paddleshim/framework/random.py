"""`paddle.framework.random`: seeds, generator states and named generators."""

from paddleshim._ir.program import defaults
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


def _manual_program_seed(seed: int) -> None:
    """Seed the initializers of the default programs, and of all that are made later."""
    defaults.main.global_seed(seed)
    defaults.startup.global_seed(seed)
