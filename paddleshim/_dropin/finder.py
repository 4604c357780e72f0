"""The import hook that serves each `paddleshim.*` module under its `paddle.*` name too.

Every process of an enabled environment imports this at start-up, so it imports next to nothing
until `paddle` is asked for.
"""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType

from paddleshim._dropin.suite_support import SupportFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from importlib.metadata import Distribution, DistributionFinder
    from typing import Any

PADDLE, SHIM = "paddle", "paddleshim"


def activate() -> None:
    """Redirect `import paddle` in this process, ahead of any installed Paddle."""
    loaded = sys.modules.get(PADDLE)
    if loaded is not None and loaded is not sys.modules[SHIM]:
        raise RuntimeError(
            f"paddleshim cannot stand in for Paddle: {loaded!r} is already imported. Call "
            "paddleshim.install() before the first `import paddle` (in a notebook, restart the "
            "kernel first), or start the program with `paddleshim run`."
        )
    others = [finder for finder in sys.meta_path if not isinstance(finder, (Finder, SupportFinder))]
    sys.meta_path[:] = [Finder(), SupportFinder(), *others]


class Finder:
    """Answers for the module `paddle` and for the distribution `paddlepaddle`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != PADDLE:
            return None
        ours = _our_name(name)
        original = _find(ours) if ours.startswith(SHIM) else None
        if original is None:
            # An import gets an explanation; a probe with `importlib.util.find_spec` expects None.
            if sys._getframe(2).f_code.co_name != "_find_and_load_unlocked":
                return None
            return _placeholder_spec(name)
        spec = ModuleSpec(name, _Loader(ours, original), origin=original.origin)  # type: ignore[arg-type]
        spec.submodule_search_locations = original.submodule_search_locations
        spec.has_location = original.has_location
        return spec

    def find_distributions(
        self, context: DistributionFinder.Context | None = None
    ) -> Iterable[Distribution]:
        from paddleshim._dropin.distribution import find_distributions

        return find_distributions(context)


def _our_name(name: str) -> str:
    """The module that stands for `name`. A parent that is an alias lends its own name."""
    literal = SHIM + name.removeprefix(PADDLE)
    parent, _, child = name.rpartition(".")
    if literal in sys.modules or parent not in sys.modules:
        return literal
    return f"{sys.modules[parent].__name__}.{child}"


def _find(name: str) -> ModuleSpec | None:
    from importlib.util import find_spec

    if name in sys.modules:  # perhaps made by hand, without a spec
        return getattr(sys.modules[name], "__spec__", None) or ModuleSpec(name, None)
    parent = sys.modules.get(name.rpartition(".")[0])
    return find_spec(name) if parent is None or "__path__" in vars(parent) else None


def _placeholder_spec(name: str) -> ModuleSpec:
    """For a module that we lack, unless the release lacks it too or the importer has a fallback."""
    from paddleshim._dropin.names import catalogue, intent

    if not catalogue.is_module(name):
        message = f"No module named {name!r} in Paddle {catalogue.selected()} or in paddleshim"
    elif intent.of_import(name) is not intent.Intent.NEED:
        message = f"No module named {name!r}: paddleshim does not implement it"
    else:
        return ModuleSpec(name, _PlaceholderLoader(), is_package=True)  # type: ignore[arg-type]
    raise ModuleNotFoundError(message, name=name)


class _PlaceholderLoader:
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        from paddleshim._dropin.names.placeholders import PlaceholderModule

        return PlaceholderModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        from paddleshim._dropin.names.namespaces import adopt

        adopt(module, module.__name__)
        parent, _, child = module.__name__.rpartition(".")
        _skip_next_binding(sys.modules[parent], child)  # so that `hasattr` still says no


class _Loader:
    """Swaps the blank module that Python makes for ours, which so keeps its name and spec."""

    def __init__(self, ours: str, original: ModuleSpec) -> None:
        self.ours = ours
        self.original = original

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, blank: ModuleType) -> None:
        from paddleshim._dropin.names.namespaces import adopt, mirror

        name = blank.__name__
        parent, _, child = name.rpartition(".")
        siblings = vars(sys.modules[parent]) if parent in sys.modules else {}
        namesake = siblings.get(child)
        module = import_module(self.ours)
        if name == PADDLE:
            import_module(f"{SHIM}._dropin.project").select_stated_release(*sys.argv[:1], "")
            import_module(f"{SHIM}._dropin.advice").install()
            module._load()
            import_module(f"{SHIM}._core.heap").keep_freed_memory()
        mirror()
        adopt(module, name)
        sys.modules[name] = module
        if namesake is not None and not isinstance(namesake, ModuleType):
            siblings[child] = namesake
            _skip_next_binding(sys.modules[parent], child)

    def get_code(self, name: str) -> CodeType | None:
        """What `python -m paddle.distributed.launch` runs."""
        loader: Any = self.original.loader
        if not hasattr(loader, "get_code"):  # pytest's, which rewrites a plugin's modules
            loader = SourceFileLoader(self.original.name, str(self.original.origin))
        return loader.get_code(self.original.name)


def _skip_next_binding(package: ModuleType, child: str) -> None:
    """Stop the import under way from setting `package.child`, which may be a function.

    Python binds a submodule to its package after the loader returns. The guard removes itself,
    because attributes of a subclass of module are slower to read.
    """
    plain = type(package)

    class Guarded(plain):  # type: ignore[misc, valid-type]
        def __setattr__(self, name: str, value: object) -> None:
            if name == child:
                name, value = "__class__", plain
            super().__setattr__(name, value)

    package.__class__ = Guarded
