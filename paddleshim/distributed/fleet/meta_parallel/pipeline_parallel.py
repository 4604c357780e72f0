"""Training a `PipelineLayer` whose stages are in different processes."""

from __future__ import annotations

import pickle
from collections import deque
from collections.abc import Iterator
from typing import Any

import torch

from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._core.tensor import Tensor, wrap
from paddleshim._job.group import Group
from paddleshim._job.stages import Stages
from paddleshim._job.transfers import finish_transfers
from paddleshim._kernels.collective import recv, send
from paddleshim._kernels.group_gradients import combine
from paddleshim.distributed.fleet.base.distributed_strategy import DistributedStrategy
from paddleshim.distributed.fleet.base.topology import HybridCommunicateGroup
from paddleshim.distributed.fleet.meta_parallel.parallel_layers.pp_layers import PipelineLayer
from paddleshim.distributed.fleet.meta_parallel.tensor_parallel import TensorParallel
from paddleshim.distributed.objects import broadcast_object_list
from paddleshim.distributed.parallel import BUCKET_BYTES, _average_gradients
from paddleshim.tensor import to_tensor

_BYTES = Spec((UNKNOWN,), torch.uint8)


def _items(message: Any) -> list[Any]:
    if isinstance(message, dict):
        return list(message.values())
    return list(message) if isinstance(message, (tuple, list)) else [message]


def _rebuilt(like: Any, items: list[Any]) -> Any:
    if isinstance(like, dict):
        return dict(zip(like, items, strict=True))
    return type(like)(items) if isinstance(like, (tuple, list)) else items[0]


def _pass_on(message: Any, peer: int, link: Group) -> None:
    """Send a tensor or None, or a tuple, list or dict of these, after a description of it."""
    items = _items(message)
    described = [None if x is None else Spec(x._spec.shape, x._t.dtype) for x in items]
    header = _rebuilt(message, described), [x is not None and x._t.requires_grad for x in items]
    send(to_tensor(list(pickle.dumps(header)), "uint8"), peer, _BYTES, link, False)
    for item in items:
        if item is not None:
            send(item, peer, item._spec, link, False)


def _take(peer: int, link: Group) -> Any:
    like, tracked = pickle.loads(bytes(recv(peer, _BYTES, link).tolist()))
    items = [spec and recv(peer, spec, link) for spec in _items(like)]
    for item, wants_gradient in zip(items, tracked, strict=True):
        if wants_gradient:
            item.stop_gradient = False
    return _rebuilt(like, items)


def _part(data: Any, index: int, count: int, size: int) -> Any:
    """Micro-batch `index` of a tensor, or of each in a tuple or dict. A list is split already."""
    if isinstance(data, (tuple, dict)):
        return _rebuilt(data, [_part(item, index, count, size) for item in _items(data)])
    if data is None:
        return None
    if len(data) != (count if isinstance(data, list) else count * size):
        raise AssertionError(
            f"a batch of {len(data)} is not accumulate_steps ({count}) micro-batches of {size}"
        )
    return data[index] if isinstance(data, list) else data[index * size : (index + 1) * size]


class PipelineParallel(TensorParallel):
    """Runs micro-batches through the stages, each of which may be split over a model group."""

    _layers: PipelineLayer

    def __init__(
        self, layers: PipelineLayer, hcg: HybridCommunicateGroup, strategy: DistributedStrategy
    ) -> None:
        if not isinstance(layers, PipelineLayer):
            raise TypeError(f"a pipeline's model is a PipelineLayer, not {type(layers).__name__}")
        super().__init__(layers, hcg, strategy)
        configs, self._hcg = strategy.pipeline_configs, hcg
        self.micro_batch_size = configs["micro_batch_size"]
        self.accumulate_steps = configs["accumulate_steps"]
        self._stages = Stages(hcg.topology().get_comm_list("pipe"), configs["schedule_mode"])
        self.stage_id, self.num_stages = self._stages.index, self._stages.count

    def is_pipeline_first_stage(self, ignore_virtual: bool = False) -> bool:
        return self._stages.is_first

    def is_pipeline_last_stage(self, ignore_virtual: bool = False) -> bool:
        return self._stages.is_last

    def _micro_batches(self, data: Any) -> Iterator[tuple[Any, Any]]:
        stages, sizes = self._stages, (self.accumulate_steps, self.micro_batch_size)
        if not isinstance(data, (tuple, list)):
            yield from data if stages.is_first or stages.is_last else [(None, None)] * sizes[0]
            return
        inputs, labels = data[0] if stages.is_first else None, data[1] if stages.is_last else None
        for index in range(self.accumulate_steps):
            yield _part(inputs, index, *sizes), _part(labels, index, *sizes)

    def _go_forward(self, inputs: Any) -> tuple[Any, Any]:
        stages = self._stages
        if not stages.is_first:
            inputs = _take(stages.ranks[stages.index - 1], stages.down)
        leaves = [None if item is None else item._t for item in _items(inputs)]
        outputs = self._layers(inputs)
        if not stages.is_last:
            _pass_on(outputs, stages.ranks[stages.index + 1], stages.down)
        return leaves, outputs

    def _go_back(self, leaves: list[Any], outputs: Any) -> None:
        stages = self._stages
        if stages.is_last:
            outputs.backward()
        else:
            seeds = _take(stages.ranks[stages.index + 1], stages.up)
            pairs = [(y, g) for y, g in zip(_items(outputs), seeds, strict=True) if g is not None]
            torch.autograd.backward([y._t for y, _ in pairs], [g._t for _, g in pairs])
        if not stages.is_first:
            grads = [None if x is None or x.grad is None else wrap(x.grad) for x in leaves]
            _pass_on(grads, stages.ranks[stages.index - 1], stages.up)

    def _losses(self, outputs: Any, labels: Any) -> list[Any]:
        if self._layers._loss_fn[0] is None:
            raise AssertionError("the PipelineLayer has no loss_fn")
        losses = [function(outputs, labels) for function in self._layers._loss_fn]
        with mode.using(autocast=None):
            return [loss / self.accumulate_steps for loss in losses]

    def _shared_loss(self, losses: list[list[Tensor]]) -> Any:
        """The sum over the micro-batches of each loss, in every stage."""
        finish_transfers()
        totals = [sum(loss.detach() for loss in each) for each in zip(*losses, strict=True)]
        broadcast_object_list(totals, self._stages.ranks[-1], self._stages.down)
        return totals[0] if len(totals) == 1 else totals

    def forward_backward_pipeline(self, data: Any, scaler: Any = None, loss_fn_idx: int = 0) -> Any:
        """Add the batch's gradients to the parameters', and return its loss."""
        batches, waiting, losses = self._micro_batches(data), deque[Any](), []
        tied = [pair for pair in self._layers._tied if not pair[0].stop_gradient]
        for param, group in tied:  # what is there already is the sum over the stages
            if group.rank:
                param.clear_gradient()
        for goes_forward in self._stages.passes(self.accumulate_steps):
            if not goes_forward:
                with mode.using(autocast=None):
                    self._go_back(*waiting.popleft())
                continue
            inputs, labels = next(batches)
            leaves, outputs = self._go_forward(inputs)
            if self._stages.is_last:
                losses.append(self._losses(outputs, labels))
                outputs = losses[-1][loss_fn_idx]
                outputs = outputs if scaler is None else scaler.scale(outputs)
            waiting.append((leaves, outputs))
        for param, group in tied:
            if param._t.grad is None:
                param._t.grad = torch.zeros_like(param._t)
            param._t.grad = param._t.grad.to_dense()
            combine([param._t.grad], group, 1, BUCKET_BYTES)
        _average_gradients(self._layers.parameters(), self.group)
        return self._shared_loss(losses)

    def train_batch(
        self,
        data: Any,
        optimizer: Any,
        lr_scheduler: Any = None,
        scaler: Any = None,
        loss_fn_idx: int = 0,
    ) -> Any:
        """One step on `[inputs, labels]`. Only the first and the last stage read them."""
        self._layers.train()
        loss = self.forward_backward_pipeline(data, scaler, loss_fn_idx)
        if scaler is None:
            optimizer.step()
        else:
            scaler.step(optimizer)
            scaler.update()
        optimizer.clear_grad()
        if lr_scheduler is not None:
            lr_scheduler.step()
        return loss

    @torch.no_grad()
    def eval_batch(self, data: Any, compute_loss: bool = False) -> Any:
        """The batch's loss, or else this stage's output for each micro-batch."""
        self._layers.eval()
        results = [(self._go_forward(x)[1], labels) for x, labels in self._micro_batches(data)]
        if compute_loss:
            return self._shared_loss([self._losses(*x) for x in results if self._stages.is_last])
        finish_transfers()
        return [outputs for outputs, _ in results]


export(globals())
