"""A network described as a list of steps, of which each pipeline stage builds its own run."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._job.group import Group, get_rank, new_group
from paddleshim.distributed.collective import broadcast
from paddleshim.distributed.fleet.base.topology import (
    CommunicateTopology,
    get_hybrid_communicate_group,
)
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


class LocalSharedLayerDesc(SharedLayerDesc):
    """A `SharedLayerDesc` for steps of one stage."""


def _class_name(step: Any) -> str:
    step = step.layer_func if isinstance(step, LayerDesc) else step
    return getattr(step, "__name__", type(step).__name__)


def _segment(steps: list[Any], count: int, method: Any) -> list[int]:
    """The index at which each stage starts, and the number of steps."""
    if isinstance(method, list):
        starts = method[:count]
    elif method == "uniform":
        size, rest = divmod(len(steps), count)
        starts = [stage * size + max(stage - (count - rest), 0) for stage in range(count)]
    elif method.startswith("layer:"):
        pattern = re.compile(method.removeprefix("layer:"), re.IGNORECASE)
        ends = [at + 1 for at, step in enumerate(steps) if pattern.search(_class_name(step))]
        if not ends or len(ends) % count:
            raise AssertionError(f"{len(ends)} steps match {method!r}, for {count} equal stages")
        starts = [0, *ends[len(ends) // count - 1 :: len(ends) // count][:-1]]
    else:
        raise ValueError(f"seg_method is 'uniform', 'layer:NAME' or a list, not {method!r}")
    bounds = [*starts, len(steps)]
    if len(starts) != count or starts[0] or bounds != sorted(set(bounds)):
        raise ValueError(f"{bounds} does not cut {len(steps)} steps into {count} stages")
    return bounds


class PipelineLayer(Layer):
    """Runs Layers, descriptions of Layers and functions in turn, each on the last one's result.

    A process builds only the steps of its stage. `recompute_ctx` and `use_cudagraph` are hints.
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
        if use_dualpipev or num_virtual_pipeline_stages not in (None, 1):
            raise NotImplementedError("paddleshim runs one stage in each process, none virtual")
        if topology is None and num_stages != 1:
            topology = get_hybrid_communicate_group().topology()
        count = topology.get_dim("pipe") if topology else 1
        if num_stages not in (None, count):
            raise ValueError(f"num_stages is {num_stages}, but the job's pp_degree is {count}")
        if recompute_interval < 0:
            raise ValueError(f"recompute_interval cannot be negative, as {recompute_interval} is")
        self._topo, self._num_stages = topology, count
        self._stage_id = topology.get_coord(get_rank()).pipe if topology else 0
        self._loss_fn = loss_fn if isinstance(loss_fn, list) else [loss_fn]
        self._recompute_interval, self._layers_desc = recompute_interval, list(layers)
        self.shared_layers = LayerDict()
        method = seg_method if count > 1 else [0]
        self.segment_parts = _segment(self._layers_desc, count, method)
        self._start_pos, self._end_pos = self.segment_parts[self._stage_id :][:2]
        own = list(enumerate(self._layers_desc))[self._start_pos : self._end_pos]
        tracker = get_rng_state_tracker()
        state, streams = get_rng_state(), tracker.get_states_tracker()
        try:
            self.run_function = [self._build(*step) for step in own]
        finally:
            set_rng_state(state)
            tracker.set_states_tracker(streams)
        #: The parameters that other stages also hold, each with the group of those stages.
        self._tied = self._tie() if topology and count > 1 else []

    def get_stage_from_index(self, layer_idx: int) -> int:
        """The stage that runs this step."""
        return sum(start <= layer_idx for start in self.segment_parts[1:-1])

    def _tie(self) -> list[tuple[Any, Group]]:
        users: dict[str, dict[int, SharedLayerDesc]] = {}
        for index, step in enumerate(self._layers_desc):
            if isinstance(step, SharedLayerDesc):
                users.setdefault(step.layer_name, {})[self.get_stage_from_index(index)] = step
        tied = []
        assert self._topo is not None
        for key, stages in users.items():
            for line in self._topo.get_comm_list("pipe") if len(stages) > 1 else ():
                group = new_group([line[stage] for stage in stages])
                for name in stages[self._stage_id].shared_weight_attr if group.is_member() else ():
                    parameter = attrgetter(name)(self.shared_layers[key])
                    parameter.is_firstly_shared = group.rank == 0
                    broadcast(parameter, group.ranks[0], group)
                    tied.append((parameter, group))
        return tied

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

    def forward(self, input: TensorLike, chunk_id: int | None = None) -> Any:
        if chunk_id is not None:
            raise AssertionError("chunk_id is for virtual pipeline stages, and there are none")
        if not (interval := self._recompute_interval):
            return self._run(0, None, input)
        for start in range(0, len(self.run_function), interval):
            input = recompute(self._run, start, start + interval, input)
        return input


export(globals())
