"""Optional dependencies."""

from __future__ import annotations

import importlib
from types import ModuleType

from paddleshim._core.namespace import export

_DISTRIBUTIONS = {"cv2": "opencv-python", "PIL": "pillow", "sklearn": "scikit-learn"}


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    """Import a module, or say how to install it."""
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        package = module_name.partition(".")[0]
        message = (
            f"Failed importing {module_name}. Some features require additional dependencies that "
            f"have to be installed apart; try `pip install {_DISTRIBUTIONS.get(package, package)}`."
        )
        raise ImportError(err_msg or message) from error


export(globals())
