"""`to_static`: a distributed model as one callable step. It runs eagerly."""

from __future__ import annotations

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import torch

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim._unsupported import require
from paddleshim.nn.layer.layers import Layer

#: The parts of a strategy. Those after `gradient_merge` only tune, or are refused if enabled.
_SECTIONS: dict[str, dict[str, Any]] = {
    "gradient_merge": {"k_steps": 1, "avg": True},
    "fused_passes": {},
    "sp_optimization": {},
    "mp_optimization": {},
    "dp_optimization": {},
    "sharding": {"stage": 1, "degree": 8},
    "pipeline": {"accumulate_steps": 1, "micro_batch_size": 1, "schedule_mode": "1F1B"},
    "amp": {"dtype": "float16", "level": "o1"},
    "recompute": {},
}
_ADVICE = {
    "sharding": "pass a ShardingStage to shard_optimizer",
    "pipeline": "use fleet's pipelines",
    "amp": "call the model under paddle.amp.auto_cast",
    "recompute": "use fleet.utils.recompute in the model",
}


class Strategy:
    """Options for `to_static`, in sections that each have an `enable`."""

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        if not isinstance(config, (Mapping, type(None))):
            raise ValueError(f"config must be a dict, but received {type(config).__name__}")
        for name, defaults in _SECTIONS.items():
            options = {"enable": False, **defaults, **(config or {}).get(name, {})}
            setattr(self, name, SimpleNamespace(**options))


class DistModel:
    """Called with a batch, it trains, evaluates or predicts. The label is the batch's last item.

    `loader` and `input_spec` describe the inputs to Paddle's tracer, so they are hints.
    """

    def __init__(
        self,
        layer: Layer,
        loader: Any,
        loss: Any = None,
        optimizer: Any = None,
        strategy: Strategy | None = None,
        metrics: Any = None,
        input_spec: Any = None,
    ) -> None:
        sections = vars(strategy or Strategy())
        for name, advice in _ADVICE.items():
            require(not sections[name].enable, f"strategy.{name} in to_static", advice)
        require(metrics is None, "the argument metrics", "compute them from the outputs")
        self._layer, self._loss, self._optimizer = layer, loss, optimizer
        merge = sections["gradient_merge"]
        self._steps, self._taken = merge.k_steps if merge.enable else 1, 0
        self._divisor = self._steps if merge.avg else 1
        self._switch("predict" if loss is None else "eval" if optimizer is None else "train")

    def _switch(self, mode: str) -> None:
        if (mode != "predict" and self._loss is None) or (mode == "train" and not self._optimizer):
            raise RuntimeError(f"this DistModel lacks the loss or the optimizer that {mode} needs")
        self._mode = mode
        self._layer.train() if mode == "train" else self._layer.eval()

    def train(self) -> None:
        self._switch("train")

    def eval(self) -> None:
        self._switch("eval")

    def predict(self) -> None:
        self._switch("predict")

    def __call__(self, *args: Any) -> Any:
        """The loss or, when predicting, a list of the outputs, as arrays."""
        inputs = [x for item in args for x in (item if isinstance(item, (list, tuple)) else [item])]
        with torch.set_grad_enabled(self._mode == "train"):
            if self._mode == "predict":
                outputs = self._layer(*inputs)
                return [y.numpy() for y in (outputs if isinstance(outputs, tuple) else [outputs])]
            loss = self._loss(self._layer(*inputs[:-1]), inputs[-1])
            if self._mode == "train":
                self._learn(loss)
        return loss.numpy()

    def _learn(self, loss: Any) -> None:
        (loss / self._divisor).backward()
        self._taken += 1
        if self._taken % self._steps == 0:
            self._optimizer.step()
            self._optimizer.clear_grad()

    def state_dict(self, mode: str = "all") -> dict[str, Any]:
        """The parameters ("param"), the optimiser's tensors ("opt") or "all"."""
        errors.check_choice("mode", mode, ("param", "opt", "all"))
        state = dict(self._layer.state_dict()) if mode != "opt" else {}
        if mode != "param" and self._optimizer is not None:
            saved = self._optimizer.state_dict()
            state |= {key: item for key, item in saved.items() if not isinstance(item, dict)}
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Load what `state_dict` gave."""
        own = self._layer.state_dict()
        if params := {key: item for key, item in state_dict.items() if key in own}:
            self._layer.set_state_dict(params)
        if rest := {key: item for key, item in state_dict.items() if key not in own}:
            self._optimizer._load(rest)


def to_static(
    layer: Layer,
    loader: Any = None,
    loss: Any = None,
    optimizer: Any = None,
    strategy: Strategy | None = None,
    input_spec: Any = None,
) -> DistModel:
    """A `DistModel` of the layer."""
    return DistModel(layer, loader, loss, optimizer, strategy, input_spec=input_spec)


export(globals())
