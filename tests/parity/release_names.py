"""Record the modules and names of real Paddle, for paddleshim/_dropin/names/releases.zip.

Run it with the Python of each release (3.7 will do); it rewrites that release's member of the
archive. `catalogue.py`, beside the archive, describes the format.
"""

import collections
import importlib
import inspect
import json
import os
import pkgutil
import sys
import tempfile
import zipfile
from pathlib import Path

ARCHIVE = Path(__file__).resolve().parents[2] / "paddleshim/_dropin/names/releases.zip"
#: Programs and shared libraries, which are not for importing.
SKIPPED = ("__main__", "setup", "libs", "tests", "include")
MOST_HOMES = 4


def walk(name, folder):
    """The modules below a package. A folder needs no `__init__.py` to be one."""
    found = {info.name for info in pkgutil.iter_modules([str(folder)])}
    found |= {path.name for path in folder.iterdir() if path.is_dir() and any(path.rglob("*.py"))}
    for child in sorted(found.difference(SKIPPED)):
        if child.isidentifier():
            yield f"{name}.{child}"
            if (folder / child).is_dir():
                yield from walk(f"{name}.{child}", folder / child)


def members(module):
    return {name: item for name, item in vars(module).items() if not name.startswith("__")}


def import_all(paddle):
    """Each module, and its members as they were before the others' imports could add to them."""
    modules = {name: module for name, module in sys.modules.items() if is_paddle(name) and module}
    listed = {name: members(module) for name, module in modules.items()}
    for name in walk("paddle", Path(paddle.__file__).parent):
        if name not in modules:
            try:
                modules[name] = importlib.import_module(name)
                listed[name] = members(modules[name])
            except (Exception, SystemExit) as error:  # it may need a library or a GPU
                print(f"no names for {name}: {error!r:.100}", file=sys.stderr)
                listed[name] = {}
    return modules, listed


def is_paddle(name):
    return name.partition(".")[0] == "paddle"


def homes(item, paths, modules):
    """The paths of an object at which paddleshim may have it: where it is documented or defined."""
    origin = getattr(item, "__module__", None)
    origin = origin if isinstance(origin, str) else "paddle"
    own_name = getattr(item, "__name__", None) or getattr(item, "_name", None)
    if not is_paddle(origin):
        is_there = getattr(sys.modules.get(origin), str(own_name), None) is item
        if is_there:
            return [f"{origin}.{own_name}"]
    # In 1.8, `paddle.X` is often fluid's function, but paddleshim's is that of later releases.
    within = "paddle.fluid" if origin.startswith("paddle.fluid") else "paddle"
    ranked = sorted(
        (name not in getattr(modules[module], "__all__", ()), module.count("."), f"{module}.{name}")
        for module, name in paths
        if module.startswith(within)
        and (module == origin or hasattr(modules[module], "__path__") or module.endswith(".core"))
    )
    return [path for *_, path in ranked[:MOST_HOMES]]


def public_classes():
    """The attributes of each documented class, but for the many that only add to `Layer`."""
    found = {}
    for path, module in sorted(sys.modules.items()):
        for name in vars(module).get("__all__", ()) if is_paddle(path) and module else ():
            kind = vars(module).get(name)
            if inspect.isclass(kind) and "Layer" not in [b.__name__ for b in kind.__mro__[1:]]:
                found[f"{path}.{name}"] = " ".join(x for x in dir(kind) if not x.startswith("_"))
    return found


def record(paddle):
    classes = public_classes()
    modules, listed = import_all(paddle)
    paths = collections.defaultdict(list)
    for module, items in listed.items():
        for name, item in items.items():
            paths[id(item)].append((module, name))

    def describe(item):
        if inspect.ismodule(item):
            return f"module {item.__name__}"
        if not callable(item):
            return "value"
        kind = "class" if inspect.isclass(item) else "function"
        is_shared = len(paths[id(item)]) > 1 or not is_paddle(str(getattr(item, "__module__", "")))
        return " ".join([kind, *(homes(item, paths[id(item)], modules) if is_shared else ())])

    objects, table = {}, {}
    for module, items in sorted(listed.items()):
        table[module] = {
            name: objects.setdefault(describe(items[name]), len(objects)) for name in sorted(items)
        }
    exports = {
        name: " ".join(sorted({each for each in module.__all__ if each in table[name]}))
        for name, module in sorted(modules.items())
        if "__all__" in vars(module)
    }
    return {"modules": table, "objects": list(objects), "exports": exports, "classes": classes}


def main():
    os.chdir(tempfile.mkdtemp())  # some modules write files when they are imported
    import paddle

    importlib.import_module("paddle.fluid" if paddle.__version__ < "2" else "paddle")
    texts = {}
    name = ".".join(paddle.__version__.split(".")[:2]) + ".json"
    text = json.dumps(record(paddle), separators=",:")
    if ARCHIVE.exists():
        with zipfile.ZipFile(ARCHIVE) as archive:
            texts = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(ARCHIVE, "w") as archive:
        for member, content in sorted({**texts, name: text}.items()):
            archive.writestr(zipfile.ZipInfo(member), content, zipfile.ZIP_DEFLATED)
    print(f"wrote {name} in {ARCHIVE}")


if __name__ == "__main__":
    main()
