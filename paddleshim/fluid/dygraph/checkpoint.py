"""Checkpoints whose suffix follows from what they hold."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._core.parameter import ParameterBase
from paddleshim.framework.io import load, save

_SUFFIXES = (".pdparams", ".pdopt")


def save_dygraph(state_dict: Mapping[str, Any], model_path: Any) -> None:
    """Write a layer's state to `model_path.pdparams`, or an optimiser's to `model_path.pdopt`."""
    if not state_dict or not os.path.basename(model_path):
        raise AssertionError("save_dygraph() needs some state, and a path that ends in a file name")
    of_layer = any(isinstance(value, ParameterBase) for value in state_dict.values())
    save(state_dict, os.fspath(model_path) + _SUFFIXES[not of_layer])


def load_dygraph(model_path: Any, **configs: Any) -> tuple[Any, Any]:
    """The arrays of a layer's state and of an optimiser's, with None for one that is not there."""
    stem, suffix = os.path.splitext(model_path)
    paths = [(stem if suffix in _SUFFIXES else os.fspath(model_path)) + end for end in _SUFFIXES]
    if not any(map(os.path.exists, paths)):
        raise ValueError(f"neither {paths[0]} nor {paths[1]} exists")
    layer, optimizer = (
        load(path, return_numpy=True, **configs) if os.path.exists(path) else None for path in paths
    )
    return layer, optimizer


export(globals())
