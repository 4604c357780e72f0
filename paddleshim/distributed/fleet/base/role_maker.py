"""Roles. In collective training every process is a worker."""

from __future__ import annotations

from paddleshim._core.namespace import export


class PaddleCloudRoleMaker:
    """Says that the job is collective, and that the environment gives this process its rank."""

    def __init__(self, is_collective: bool = False) -> None:
        if not is_collective:
            raise NotImplementedError(
                "paddleshim does not implement the parameter server; pass is_collective=True"
            )


export(globals())
