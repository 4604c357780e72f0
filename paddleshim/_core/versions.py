"""The differences between the Paddle releases that paddleshim can stand in for."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace

ENVIRONMENT_VARIABLE = "PADDLESHIM_PADDLE_VERSION"


@dataclass
class Release:
    """What one release does differently from the others."""

    version: str
    #: Reductions and indexing give shape `[]`. Otherwise they give `[1]`.
    zero_dim: bool
    #: Tensors of different kinds (float with int) are refused. Otherwise the left one's dtype wins.
    strict_promotion: bool
    #: Two floats of different widths give the wider. Otherwise the left one's dtype wins.
    widens_floats: bool
    #: The default `min` of `paddle.uniform`.
    uniform_min: float
    #: New programs show their operators as PIR does. Otherwise as ProgramDesc does.
    pir: bool


RELEASES = {
    "2.4": Release("2.4.2", False, False, False, -1.0, False),
    "2.6": Release("2.6.2", True, False, True, -1.0, False),
    "3.3": Release("3.3.1", True, True, True, 0.0, True),
}

#: The release in force. It is updated in place, so it may be imported by name.
release = replace(RELEASES["3.3"])


def select(version: str) -> None:
    """Behave as this release ("2.6" or "2.6.2") from now on, in the whole process."""
    chosen = RELEASES.get(".".join(str(version).split(".")[:2]))
    if chosen is None:
        raise ValueError(
            f"the Paddle version must be one of {', '.join(RELEASES)}, not {version!r}"
        )
    vars(release).update(vars(chosen))


def hint(version: str, behaviour: str) -> str:
    """A sentence for an error that an older release would not have raised."""
    return f"Paddle {version} {behaviour}; run with --paddle-version {version} for that behaviour."


try:
    select(os.environ.get(ENVIRONMENT_VARIABLE) or "3.3")
except ValueError as error:
    raise ValueError(f"{ENVIRONMENT_VARIABLE}: {error}") from None
