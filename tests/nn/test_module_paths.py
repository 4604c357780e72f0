"""Names are also found in the modules where Paddle defines them."""

import importlib

import pytest

from paddleshim import nn


@pytest.mark.parametrize(
    ("package", "module", "name"),
    [
        (nn.functional, "nn.functional.common", "interpolate"),
        (nn.functional, "nn.functional.extension", "temporal_shift"),
        (nn, "nn.layer.common", "Pad2D"),
        (nn, "nn.layer.common", "Upsample"),
    ],
)
def test_defining_module(package, module, name):
    assert getattr(importlib.import_module(f"paddleshim.{module}"), name) is getattr(package, name)
