"""Redirects the children of a redirected process, which find this folder on PYTHONPATH.

Any Python may run this. One whose environment has no paddleshim is left as it is.
"""

import os
import sys


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != here]
    try:
        from paddleshim._dropin.finder import activate
    except ImportError:
        pass
    else:
        activate()

    # Hand over to the `sitecustomize` that this one hides. `site` does not mind if there is none.
    del sys.modules[__name__]
    __import__(__name__)


_start()
