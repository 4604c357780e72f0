"""Redirects the children of a redirected process, which find this folder on PYTHONPATH.

Any Python may run this. One from another environment, perhaps with real Paddle, is left as it is.
"""

import os
import sys


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != here]

    if os.environ.get("PADDLESHIM_PARENT_PREFIX") == os.path.realpath(sys.prefix):
        # The parent's copy of paddleshim, even if that is a checkout that is not installed.
        sys.path.insert(0, os.path.abspath(os.path.join(here, "..", "..", "..")))
        try:
            from paddleshim._dropin.finder import activate
        finally:
            del sys.path[0]
        activate()

    # Hand over to the `sitecustomize` that this one hides. `site` does not mind if there is none.
    del sys.modules[__name__]
    __import__(__name__)


_start()
