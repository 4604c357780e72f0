"""`core.ops`, which is loaded only when it is named: it was renamed `_legacy_C_ops`."""

import importlib

ops = importlib.import_module("paddleshim._legacy_C_ops")
