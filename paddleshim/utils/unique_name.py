"""`paddle.utils.unique_name`: generated names, such as `linear_0.w_0`."""

from __future__ import annotations

from typing import Any

from paddleshim._core import unique_name as _names
from paddleshim._core.unique_name import UniqueNameGenerator, generate, guard

__all__ = ["UniqueNameGenerator", "generate", "guard", "switch"]

generate_with_ignorable_key = generate


def switch(
    new_generator: UniqueNameGenerator | None = None, new_para_name_checker: Any = None
) -> tuple[UniqueNameGenerator, None]:
    """Count afresh, or go back to a generator. Returns the arguments that undo the switch.

    Paddle's second item tracks the names of parameters. Here there is nothing to track.
    """
    return _names.switch(new_generator), None
