"""The operators, by subject. Importing a module registers its own.

Each has its schema (`define`), then how it is read (`@builds`) unless it is a kernel with those
arguments, then how kernels are written as it: call by call (`@lowers`), or as other kernels
(`@decomposes`).
"""

from paddleshim._ops.families import (
    activations,
    adam,
    arrays,
    attention,
    cells,
    collectives,
    composite_losses,
    creation,
    debugging,
    detection,
    elementwise,
    experts,
    features,
    flash_attention,
    fused_layers,
    fusions,
    gathering,
    graphs,
    grouped,
    images,
    indexing,
    layers,
    legacy_losses,
    linalg,
    losses,
    metrics,
    optimizers,
    packed_weights,
    quantization,
    recommendation,
    reductions,
    sampling,
    sequence_fusions,
    sequences,
    shapes,
    strides,
    tagging,
    training,
    transformers,
)
