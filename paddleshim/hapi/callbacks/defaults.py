"""The callbacks that every run has."""

from __future__ import annotations

from typing import Any

from paddleshim._core.namespace import export
from paddleshim._core.nest import listed
from paddleshim.hapi.callbacks.base import CallbackList
from paddleshim.hapi.callbacks.reporting import ProgBarLogger
from paddleshim.hapi.callbacks.training import EarlyStopping, LRScheduler, ModelCheckpoint


def config_callbacks(
    callbacks: Any = None,
    model: Any = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    log_freq: int = 2,
    verbose: int = 2,
    save_freq: int = 1,
    save_dir: Any = None,
    metrics: list[str] | None = None,
    mode: str = "train",
) -> CallbackList:
    """The callbacks, with a logger, a checkpointer and a scheduler unless they are among them."""
    given = listed(callbacks)

    def lacking(*defaults: Any) -> list[Any]:
        return [new for new in defaults if not any(isinstance(old, type(new)) for old in given)]

    first = lacking(ProgBarLogger(log_freq, verbose)) if verbose else []
    last = lacking(ModelCheckpoint(save_freq, save_dir), LRScheduler())
    for callback in given:
        if isinstance(callback, EarlyStopping):
            callback.save_dir = save_dir
    everything = CallbackList([*first, *given, *last])
    everything.set_model(model)
    sizes = {"batch_size": batch_size, "epochs": epochs, "steps": steps}
    names = [] if mode == "test" else listed(metrics)
    everything.set_params({**sizes, "verbose": verbose, "metrics": names})
    return everything


export(globals())
