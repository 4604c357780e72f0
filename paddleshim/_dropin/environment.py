"""`paddleshim enable` and `disable`: the redirect for every process of an environment."""

from __future__ import annotations

import site
import sys
import sysconfig
from pathlib import Path

#: `site` reads these files in order of name; an editable install's must come first.
FILE_NAME = "zz_paddleshim.pth"

#: Does nothing once paddleshim is uninstalled, which leaves the file behind.
_HOOK = """\
try:
    from paddleshim._dropin.finder import activate
except ImportError:
    pass
else:
    activate()
"""


def hook_file() -> Path:
    """Where the start-up hook goes: the user's folder if we are installed there."""
    user = site.getusersitepackages()
    is_user_install = site.ENABLE_USER_SITE and any(Path(user).glob("paddleshim-*.dist-info"))
    return Path(user if is_user_install else sysconfig.get_path("purelib"), FILE_NAME)


def enable() -> str:
    """Write the hook, and say so."""
    path = hook_file()
    path.write_text(
        "# Makes `import paddle` give paddleshim. `paddleshim disable` deletes this file.\n"
        f"import sys; exec({_HOOK!r}, {{}})\n",
        encoding="ascii",
    )
    return f"`import paddle` now gives paddleshim in {sys.prefix} (wrote {path})"


def disable() -> str:
    """Delete the hook, and say so."""
    path = hook_file()
    if not path.exists():
        return f"paddleshim was not enabled in {sys.prefix}"
    path.unlink()
    return f"`import paddle` no longer gives paddleshim in {sys.prefix} (deleted {path})"
