"""Sharded checkpoints, at their newer path."""

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim.distributed.checkpoint import load_state_dict, metadata, save_state_dict, utils

for _name in ("load_state_dict", "metadata", "save_state_dict", "utils"):
    _alias_module(f"{__name__}.{_name}", globals()[_name])
