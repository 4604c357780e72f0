"""The PaddlePaddle API on PyTorch.

Importing this package loads nothing: the pytest plugin and the start-up hook of
`paddleshim enable` import it in processes that may never want torch. The API is loaded from
`_api` when a name is first asked for, and each subpackage when it is first named.
"""

import importlib as _importlib
import importlib.util as _importlib_util
import typing as _typing

if _typing.TYPE_CHECKING:
    from paddleshim._api import *
    from paddleshim._dropin.redirect import install


def _load() -> None:
    api = _importlib.import_module("paddleshim._api")
    if "__all__" not in globals() and hasattr(api, "__all__"):  # not while it is being imported
        globals().update({name: getattr(api, name) for name in api.__all__}, __all__=api.__all__)


def __getattr__(name: str) -> _typing.Any:
    if name == "install":
        return _importlib.import_module("paddleshim._dropin.redirect").install
    if name == "__version__":
        return _importlib.import_module("paddleshim._core.versions").release.version
    is_module = name.isidentifier() and _importlib_util.find_spec(f"{__name__}.{name}") is not None
    if name == "__all__" or not (name.startswith("__") or (is_module and name.startswith("_"))):
        _load()
    if name in globals():
        return globals()[name]
    if is_module and not name.startswith("__"):
        return _importlib.import_module(f"{__name__}.{name}")
    raise _importlib.import_module("paddleshim._core.namespace").missing(__name__, name)


def __dir__() -> list[str]:
    _load()
    return sorted(globals())
