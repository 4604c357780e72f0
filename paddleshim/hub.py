"""`paddle.hub`: models from a repository's `hubconf.py`, which is run as code."""

from __future__ import annotations

import builtins
import hashlib
import importlib.util
import os
import re
import sys
import tempfile
import urllib.parse
import zipfile
from pathlib import Path
from types import ModuleType
from typing import Any

from paddleshim._core.errors import check_choice
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.place import as_device
from paddleshim.framework import io
from paddleshim.utils import download

HUB_DIR = os.path.expanduser("~/.cache/paddle/hub")

#: For each site: the address of a branch's archive, and the default branch.
_SITES = {
    "github": ("https://github.com/{}/{}/archive/{}.zip", "main"),
    "gitee": ("https://gitee.com/{}/{}/repository/archive/{}.zip", "master"),
}


def _checkout(repo: str, source: str, force_reload: bool) -> str:
    """The cached folder of "owner/name[:branch]". A failed reload leaves the old one."""
    address, default_branch = _SITES[source]
    if not (parts := re.fullmatch(r"([\w.-]+)/([\w.-]+)(?::([\w./+-]+))?", repo)):
        raise ValueError(f"repo_dir must be 'owner/name' or 'owner/name:branch', not {repo!r}")
    names = parts.groups(default_branch)
    folder = os.path.join(HUB_DIR, "_".join(names).replace("/", "_"))
    if force_reload or not os.path.isdir(folder):
        archive = f"{folder}.zip"
        (download._fetch if force_reload else download._cached)(
            address.format(*names), archive, None
        )
        with tempfile.TemporaryDirectory(".partial", ".", HUB_DIR) as staging:
            fresh = download._decompress(str(Path(archive).replace(Path(staging, "fresh.zip"))))
            if os.path.isdir(folder):
                os.replace(folder, os.path.join(staging, ".old"))
            os.replace(fresh, folder)
    return folder


def _hubconf(repo_dir: str, source: str, force_reload: bool) -> ModuleType:
    check_choice("source", source, (*_SITES, "local"))
    folder = os.fspath(repo_dir) if source == "local" else _checkout(repo_dir, source, force_reload)
    spec = importlib.util.spec_from_file_location("hubconf", os.path.join(folder, "hubconf.py"))
    assert spec and spec.loader and spec.origin
    if not os.path.isfile(spec.origin):
        raise RuntimeError(f"{folder} has no hubconf.py")
    module = sys.modules["hubconf"] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, folder)
    try:
        spec.loader.exec_module(module)
    except ImportError as error:
        raise RuntimeError(f"{spec.origin} cannot be imported: {error}") from error
    finally:
        sys.path.remove(folder)
        sys.modules.pop("hubconf", None)
    return module


def _entry(hubconf: ModuleType, model: str) -> Any:
    if not isinstance(model, str):
        raise ValueError(f"model must be the name of a function, but received {model!r}")
    if not callable(entry := getattr(hubconf, model, None)):
        raise RuntimeError(f"{hubconf.__file__} has no function {model!r}")
    return entry


def _importable(name: str) -> bool:
    try:
        return bool(importlib.import_module(name))
    except ImportError:
        return False


def list(repo_dir: str, source: str = "github", force_reload: bool = False) -> builtins.list[str]:
    """The names of a repository's models. `source` is "github", "gitee" or "local"."""
    members = vars(_hubconf(repo_dir, source, force_reload))
    return sorted(name for name in members if callable(members[name]) and name[0] != "_")


def help(repo_dir: str, model: str, source: str = "github", force_reload: bool = False) -> Any:
    """The docstring of one of a repository's models."""
    return _entry(_hubconf(repo_dir, source, force_reload), model).__doc__


def load(
    repo_dir: str, model: str, source: str = "github", force_reload: bool = False, **kwargs: Any
) -> Any:
    """Make one of a repository's models. Keywords are passed on to it."""
    hubconf = _hubconf(repo_dir, source, force_reload)
    needed = getattr(hubconf, "dependencies", None) or ()
    if missing := [name for name in needed if not _importable(name)]:
        raise RuntimeError(f"{repo_dir} needs packages that are missing: {', '.join(missing)}")
    return _entry(hubconf, model)(**kwargs)


def get_dir() -> str:
    """The folder for `load_state_dict_from_url`, which `PADDLE_HOME` or `XDG_CACHE_HOME` moves."""
    usual = os.path.join(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "paddle")
    return os.path.expanduser(os.path.join(os.environ.get("PADDLE_HOME", usual), "hub"))


def _sha256_in(name: str) -> str:
    if not (found := re.search(r"-([0-9a-f]{8,})\.", name)):
        raise ValueError(f"check_hash=True needs a name like 'model-<SHA-256>.ext', not {name!r}")
    return found[1]


def load_state_dict_from_url(
    url: str,
    model_dir: str | None = None,
    check_hash: bool | str = False,
    file_name: str | None = None,
    map_location: str | None = None,
) -> Any:
    """`paddle.load` a file, or a zip file's only one, which is fetched unless it is in `model_dir`.

    `check_hash` is its MD5 sum, or True if its name ends in the start of its SHA-256 sum.
    `map_location` is a device, or "numpy".
    """
    as_numpy = map_location in ("numpy", "np")
    device = as_device(None if as_numpy else map_location)
    name = os.path.basename(urllib.parse.urlparse(url).path)
    prefix = _sha256_in(name) if check_hash is True else None
    path = os.path.join(model_dir or os.path.join(get_dir(), "checkpoints"), file_name or name)
    download._cached(url, path, check_hash if isinstance(check_hash, str) else None)
    if prefix and not hashlib.sha256(Path(path).read_bytes()).hexdigest().startswith(prefix):
        os.remove(path)
        raise RuntimeError(f"the SHA-256 sum of {url} does not start with {prefix}")
    with mode.using(device=device):
        return io.load(
            download._decompress(path) if zipfile.is_zipfile(path) else path, return_numpy=as_numpy
        )


export(globals())
