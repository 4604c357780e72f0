"""How `fleet.init` has divided the job among data, model and pipeline parallelism."""

from __future__ import annotations

from typing import Any

from paddleshim._job.group import Group

#: The `HybridCommunicateGroup` that was made last, if any.
layout: Any = None


def _not_set_up() -> AttributeError:
    # Packages catch this type to learn that they are not running under fleet.
    return AttributeError("fleet has not been set up; call fleet.init(is_collective=True) first")


def _or_model_group(group: Group | None) -> Group:
    """`group`, or for None the processes among which this one's model is split."""
    return current_layout().get_model_parallel_group() if group is None else group


def current_layout() -> Any:
    """`layout`, for code that cannot do without one."""
    if layout is None:
        raise _not_set_up()
    return layout
