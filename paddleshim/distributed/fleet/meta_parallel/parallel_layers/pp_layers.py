"""A network described as a list of steps. It runs as one stage: there is no pipelining."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from paddleshim._core.namespace import export
from paddleshim.distributed.fleet.base.topology import CommunicateTopology
from paddleshim.distributed.fleet.layers.mpu.random import get_rng_state_tracker
from paddleshim.distributed.fleet.recompute.recompute import recompute
from paddleshim.nn.layer import Layer, LayerDict
from paddleshim.tensor.generator import Generator, get_rng_state, set_rng_state

#: As in Paddle, a step's initial weights depend on its index only, and not on `paddle.seed`.
_FIRST_SEED = 1234


class LayerDesc:
    """A Layer class and the arguments to build it with."""

    def __init__(self, layer_func: type[Layer], *inputs: Any, **kwargs: Any) -> None:
        if not issubclass(layer_func, Layer):
            raise TypeError(f"layer_func must be a subclass of Layer, not {layer_func.__name__}")
        self.layer_func, self.inputs, self.kwargs = layer_func, inputs, kwargs

    def build_layer(self, **extra_kwargs: Any) -> Layer:
        """A new Layer."""
        return self.layer_func(*self.inputs, **{**self.kwargs, **extra_kwargs})


class SharedLayerDesc(LayerDesc):
    """Steps with one `key` share a Layer, and call it or `forward_func(layer, x)`."""

    def __init__(
        self,
        key: str,
        layer_func: type[Layer],
        forward_func: Callable[..., Any] | None = None,
        shared_weight_attr: str | list[str] = "weight",
        *inputs: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(layer_func, *inputs, **kwargs)
        self.layer_name, self.forward_func = key, forward_func
        names = shared_weight_attr
        self.shared_weight_attr = [names] if isinstance(names, str) else names


class PipelineLayer(Layer):
    """Runs Layers, descriptions of Layers and functions in turn, each on the last one's result.

    `seg_method`, `recompute_ctx` and `use_cudagraph` are hints.
    """

    def __init__(
        self,
        layers: Iterable[Any],
        num_stages: int | None = None,
        topology: CommunicateTopology | None = None,
        loss_fn: Any = None,
        seg_method: Any = "uniform",
        recompute_interval: int = 0,
        recompute_ctx: dict[str, Any] | None = None,
        num_virtual_pipeline_stages: int | None = None,
        use_cudagraph: bool = False,
        use_dualpipev: bool = False,
    ) -> None:
        super().__init__()
        if num_stages is None and topology is None:
            raise ValueError("PipelineLayer needs num_stages or topology")
        counts = num_stages, topology and topology.get_dim("pipe"), num_virtual_pipeline_stages
        if use_dualpipev or any(count not in (None, 1) for count in counts):
            raise NotImplementedError("paddleshim runs a PipelineLayer as a single stage only")
        if recompute_interval < 0:
            raise ValueError(f"recompute_interval cannot be negative, as {recompute_interval} is")
        self._topo, self._num_stages, self._stage_id = topology, 1, 0
        self._loss_fn = loss_fn if isinstance(loss_fn, list) else [loss_fn]
        self._recompute_interval, self._layers_desc = recompute_interval, list(layers)
        self.shared_layers = LayerDict()
        tracker = get_rng_state_tracker()
        state, streams = get_rng_state(), tracker.get_states_tracker()
        try:
            self.run_function = [self._build(*step) for step in enumerate(self._layers_desc)]
        finally:
            set_rng_state(state)
            tracker.set_states_tracker(streams)

    def _build(self, index: int, step: Any) -> Any:
        Generator().manual_seed(_FIRST_SEED + index)
        if isinstance(step, SharedLayerDesc):
            if step.layer_name not in self.shared_layers:
                self.shared_layers[step.layer_name] = step.build_layer()
            shared = self.shared_layers[step.layer_name]
            return shared if step.forward_func is None else partial(step.forward_func, shared)
        step = step.build_layer() if isinstance(step, LayerDesc) else step
        if isinstance(step, Layer):
            self.add_sublayer(str(index), step)
        return step

    def _run(self, start: int, stop: int | None, x: Any) -> Any:
        for step in self.run_function[start:stop]:
            x = step(x)
        return x

    def forward(self, input: Any, chunk_id: int | None = None) -> Any:
        if chunk_id is not None:
            raise AssertionError("chunk_id is for virtual pipeline stages, and there are none")
        if not (interval := self._recompute_interval):
            return self._run(0, None, input)
        for start in range(0, len(self.run_function), interval):
            input = recompute(self._run, start, start + interval, input)
        return input


export(globals())
