"""For jobs in several parts."""

import sys

from _kit import emit


def attempt(**jobs):
    """Emit each job's result, or its error: one fault should not hide the next."""
    import traceback

    results = {}
    for key, job in jobs.items():
        try:
            results[key] = job()
        except Exception as error:
            print("## failed:", key, file=sys.stderr)
            traceback.print_exc(-6)
            results[key] = f"{type(error).__name__}: {error}"[:300]
    emit(**results)


def absent(*names):
    """Placeholders for heavy libraries that a package imports and the job never calls. None of them
    is Paddle.
    """
    import importlib.machinery
    import types

    class Anything(type):
        def __getattr__(cls, name):
            if name.startswith("__"):
                raise AttributeError(name)
            return make(name)

    def make(name):
        return Anything(
            name,
            (),
            {"__init__": lambda *a, **k: None, "__call__": lambda self, f=None, *a, **k: f},
        )

    class Module(types.ModuleType):
        __getattr__ = Anything.__getattr__

    class Finder:
        def find_spec(self, name, path=None, target=None):
            if any(name == n or name.startswith(n + ".") for n in names):
                return importlib.machinery.ModuleSpec(name, self, is_package=True)

        def create_module(self, spec):
            return Module(spec.name)

        def exec_module(self, module):
            pass

    sys.meta_path.insert(0, Finder())
