"""Drawing the classes that a sampled softmax compares with the true ones."""

from __future__ import annotations

import math

import torch

from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec


def _candidate_specs(label: Spec, classes: int, count: int, seed: int) -> tuple[Spec, Spec]:
    shape = (label.shape[0], label.shape[1] + count)
    return Spec(shape, torch.int64), Spec(shape, torch.float64)


@kernel(infer=_candidate_specs)
def zipf_candidates(
    label: torch.Tensor, classes: int, count: int, seed: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each row's labels, then `count` distinct classes that all rows share; and their chances.

    A chance is that of the class turning up in as many draws as it took to find those.
    """
    if not 0 < count <= classes:
        raise ValueError(f"cannot draw {count} distinct classes of {classes}")
    generator = torch.Generator().manual_seed(seed) if seed else None
    found: dict[int, int] = {}  # for each class, the number of the draw that first gave it
    made, span = 0, math.log(classes + 1)
    while len(found) < count:
        uniform = torch.rand(count + made, generator=generator, dtype=torch.float64, device="cpu")
        for number, drawn in enumerate(torch.expm1(uniform * span).long().tolist(), made + 1):
            found.setdefault(drawn, number)
        made += len(uniform)
    others, draws = list(found)[:count], list(found.values())[count - 1]
    chosen = torch.cat([label, label.new_tensor(others).expand(len(label), -1)], 1).long()
    once = torch.log1p(1 / (chosen.double() + 1)) / span
    return chosen, once * count if draws == count else -torch.expm1(draws * torch.log1p(-once))


@kernel
def repeated_labels(chosen: torch.Tensor, labels: int) -> torch.Tensor:
    """Whether each class repeats one of the true ones, which are the first `labels` of its row."""
    repeats = (chosen[:, :, None] == chosen[:, None, :labels]).any(2)
    return repeats & (torch.arange(chosen.shape[1], device=chosen.device) >= labels)
