"""What `importlib.metadata` says about `paddlepaddle` while the redirect is on."""

from __future__ import annotations

import os
from importlib.metadata import Distribution, DistributionFinder
from pathlib import Path

from paddleshim._core.versions import release

NAME = "paddlepaddle"


class PaddleDistribution(Distribution):
    """The selected release. It lists no files, so that nothing can uninstall it."""

    def read_text(self, filename: str) -> str | None:
        return {
            "METADATA": (
                f"Metadata-Version: 2.1\nName: {NAME}\nVersion: {release.version}\n"
                "Summary: The PaddlePaddle API, served by paddleshim\n"
            ),
            "top_level.txt": "paddle\n",
        }.get(filename)

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parents[2] / path


def find_distributions(context: DistributionFinder.Context | None) -> list[Distribution]:
    """Answer a search of the whole environment.

    Installers search folder by folder, and must see only what is on disk.
    """
    query = vars(context) if context else {}
    wanted = (query.get("name") or NAME).lower() == NAME
    return [PaddleDistribution()] if wanted and "path" not in query else []
