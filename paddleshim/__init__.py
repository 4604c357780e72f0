"""The PaddlePaddle API on PyTorch.

Importing this package loads nothing: the pytest plugin and the start-up hook of
`paddleshim enable` import it in processes that may never want torch. The API is loaded from
`_api` when a name is first asked for, and each subpackage when it is first named.

PYTEST_DONT_REWRITE stops pytest from warning that a plugin's package was imported before it.
"""

import importlib as _importlib

TYPE_CHECKING = False  # importing `typing` would double the start-up time of an enabled Python
if TYPE_CHECKING:
    from typing import Any

    from paddleshim import amp, distributed, inference, io, jit, nn, optimizer, static, vision
    from paddleshim._api import *
    from paddleshim._dropin.redirect import install
del TYPE_CHECKING

#: Names that are not in `_api`, being lighter, heavier or changeable: their module and name there.
_ELSEWHERE = {
    "install": ("_dropin.redirect", "install"),
    "DataParallel": ("distributed.parallel", "DataParallel"),
    "core": ("base", "core"),
    "enable_compat": ("compat", "enable_torch_proxy"),
    "disable_compat": ("compat", "disable_torch_proxy"),
    "use_compat_guard": ("compat", "use_torch_proxy_guard"),
    **{name: ("amp", name) for name in ("autocast", "is_autocast_enabled", "get_autocast_dtype")},
    **{f"get_autocast_{kind}_dtype": ("amp", "get_autocast_dtype") for kind in ("cpu", "gpu")},
    **{
        name: ("device", name)
        for name in ("Event", "Stream", "device_guard", "get_default_device", "get_device_module")
    },
    **{name: ("hapi", name) for name in ("Model", "summary", "flops")},
    **{name: ("interop", name) for name in ("to_torch", "from_torch")},
    **{
        name: ("nn.functional", name)
        for name in (
            "conv1d",
            "conv2d",
            "conv3d",
            "layer_norm",
            "group_norm",
            "adaptive_avg_pool1d",
        )
    },
    "__version__": ("version", "full_version"),
    "__git_commit__": ("version", "commit"),
}


_modules: "dict[str, Any]" = {}


def _module(name: str) -> "Any":
    """A module of this package. Models ask for `paddle.__version__` at every call."""
    if name not in _modules:
        _modules[name] = _importlib.import_module(f"{__name__}.{name}")
    return _modules[name]


def _load() -> None:
    api = _importlib.import_module("paddleshim._api")
    if "__all__" not in globals() and hasattr(api, "__all__"):  # not while it is being imported
        globals().update({name: getattr(api, name) for name in api.__all__}, __all__=api.__all__)


def __getattr__(name: str) -> "Any":
    if name in _ELSEWHERE:
        module, member = _ELSEWHERE[name]
        return getattr(_module(module), member)
    from importlib.util import find_spec

    is_module = name.isidentifier() and find_spec(f"{__name__}.{name}") is not None
    if name == "__all__" or not (name.startswith("__") or (is_module and name.startswith("_"))):
        _load()
    if name in globals():
        return globals()[name]
    if is_module and not name.startswith("__"):
        return _importlib.import_module(f"{__name__}.{name}")
    raise _importlib.import_module("paddleshim._core.namespace").missing(__name__, name)


def __dir__() -> list[str]:
    _load()
    return sorted({*globals(), *_ELSEWHERE})
