"""Running sums from which the errors of a click-through model follow."""

from __future__ import annotations

from paddleshim._core import unique_name
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim.static import create_global_var
from paddleshim.tensor import full_like


def ctr_metric_bundle(input: TensorBase, label: TensorBase) -> tuple[TensorLike, ...]:
    """Six sums over every run so far.

    They are of the squared errors, the absolute errors, the predictions, their sigmoids, the
    labels, and the number of rows.
    """
    if input.shape != label.shape:
        raise AssertionError(f"input and label differ in shape: {input.shape} and {label.shape}")
    errors, totals = input - label, []
    for term in (errors.abs(), errors.square(), input, input.sigmoid(), label, full_like(label, 1)):
        total = create_global_var([1], 0.0, "float32", True)
        total._overwrite(total + term.detach().astype("float32").sum())
        totals.append(total)
    unique_name.skip_unnamed(9)
    absolute, squared, *others = totals  # checkpoints number them in this order
    return squared, absolute, *others


export(globals())
