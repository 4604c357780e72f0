"""Saying which block of a larger tensor a plain one is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._job.group import Group
from paddleshim._job.hybrid import _or_model_group


@dataclass(eq=False)
class ShardedWeight:
    """A block, or with `is_flattened` the slice `flattened_range` of the block's elements."""

    key: str
    local_tensor: Any
    local_shape: tuple[int, ...]
    global_shape: tuple[int, ...]
    global_offset: tuple[int, ...]
    is_flattened: bool = False
    flattened_range: slice | None = None


ShardedStateDict = dict[str, ShardedWeight]


def make_replicated_sharded_weight(key: str, tensor: Any) -> ShardedWeight:
    """A block that is the whole tensor."""
    shape = tuple(tensor.shape)
    return ShardedWeight(key, tensor, shape, shape, (0,) * len(shape))


def create_sharded_weight_with_new_local(
    new_key: str, new_local_tensor: Any, reference_tensor: ShardedWeight
) -> ShardedWeight:
    """A block in the same place as another, such as a weight's moment."""
    if tuple(new_local_tensor.shape) != (shape := tuple(reference_tensor.local_shape)):
        raise ValueError(f"{new_key} must be {list(shape)}, not {list(new_local_tensor.shape)}")
    return replace(reference_tensor, key=new_key, local_tensor=new_local_tensor)


def shard_weight(key: str, weight: Any, axis: int, group: Group) -> ShardedWeight:
    """This process's block of a tensor that the group has split evenly along `axis`."""
    shape = tuple(weight.shape)
    if not 0 <= axis < len(shape):
        raise ValueError(f"a tensor of shape {list(shape)} has no axis {axis}")
    whole, offset = list(shape), [0] * len(shape)
    whole[axis], offset[axis] = shape[axis] * group.nranks, shape[axis] * group.rank
    return ShardedWeight(key, weight, shape, tuple(whole), tuple(offset))


def build_sharded_state_dict(
    state_dict: Mapping[str, Any], shard_rules: Mapping[str, int] | None = None, prefix: str = ""
) -> ShardedStateDict:
    """Blocks for a state. `shard_rules` has the axis of each tensor that the model group splits.

    The parameters of fleet's split layers need no rule.
    """

    def block(key: str, tensor: Any) -> ShardedWeight:
        axis = (shard_rules or {}).get(key, vars(tensor).get("split_axis"))
        if axis is None:
            return make_replicated_sharded_weight(prefix + key, tensor)
        return shard_weight(prefix + key, tensor, axis, _or_model_group(None))

    return {prefix + key: block(key, tensor) for key, tensor in state_dict.items()}


export(globals())
