"""`paddle.device.cpu`: what `get_device_module("cpu")` gives."""

from paddleshim._core.namespace import reexport


def device_count() -> int:
    """0, as in Paddle, which counts accelerators here."""
    return 0


reexport(globals())
