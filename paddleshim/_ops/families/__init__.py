"""The operators, by subject. Importing a module registers its own.

Each has its schema (`define`), then how it is read (`@builds`) unless it is a kernel with those
arguments, then how kernels are written as it: call by call (`@lowers`), or as other kernels
(`@decomposes`).
"""

from paddleshim._ops.families import (
    activations,
    arrays,
    attention,
    creation,
    detection,
    elementwise,
    gathering,
    images,
    indexing,
    layers,
    linalg,
    losses,
    quantization,
    reductions,
    sequences,
    shapes,
)
