"""Importing this makes a package's attempt to download something an error."""

import os
import sys

os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", HF_HUB_OFFLINE="1", MPLBACKEND="Agg")


def _refuse(event, arguments):
    is_remote = event == "socket.connect" and isinstance(arguments[1], tuple)
    if is_remote or event in ("socket.getaddrinfo", "socket.gethostbyname"):
        raise PermissionError(f"these scripts run offline, but a package called {event}")


sys.addaudithook(_refuse)
