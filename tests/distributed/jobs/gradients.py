"""`DataParallel`'s gradients in loops other than one forward pass and one backward pass."""

import contextlib
import copy
import gc
import weakref
from unittest import mock

import numpy as np
import torch

import paddleshim as paddle
from paddleshim import distributed as dist
from paddleshim import nn
from paddleshim.distributed.fleet.utils import recompute
from paddleshim.distributed.fleet.utils.hybrid_parallel_util import fused_allreduce_gradients
from paddleshim.distributed.sharding import group_sharded_parallel

from models import assert_same, build, weights  # isort: skip

TINY = 1e-6  # megabytes: a bucket for each parameter


class Heads(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body, self.a, self.b, self.spare = (nn.Linear(3, 3) for _ in range(4))

    def forward(self, x):
        hidden = self.body(x).tanh()
        return {"a": self.a(hidden), "more": [(self.b(hidden),), None]}


def rows(rank):
    return paddle.linspace(rank, 2, 6).reshape([2, 3])


def loss(model, rank):
    return (model(rows(rank))["a"] ** 2).mean()


class Reentrant(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, layer):
        ctx.x, ctx.layer = x.detach(), layer
        return layer(x)

    @staticmethod
    def backward(ctx, grad):
        ctx.x.stop_gradient = False
        with paddle.enable_grad():
            ctx.layer(ctx.x).backward(grad)
        return ctx.x.grad


def one_output(model, net, rank):
    loss(model, rank).backward()


def an_output_for_each_process(model, net, rank):
    outputs = model(rows(rank))
    (outputs["more"][0][0] if rank else outputs["a"]).sum().backward()


def a_sublayer_after_the_model(model, net, rank):
    net.spare(model(rows(rank))["a"]).square().sum().backward()


def the_inner_layer(model, net, rank):
    loss(net, rank).backward()


def two_forward_passes_first(model, net, rank):
    for each in [loss(model, rank), loss(model, rank + 3)]:
        each.backward()


def a_retained_graph(model, net, rank):
    (value := loss(model, rank)).backward(retain_graph=True)
    value.backward()


def a_gradient_penalty(model, net, rank):
    (slope,) = paddle.grad(loss(model, rank), net.body.weight, create_graph=True)
    slope.square().sum().backward()


def recomputed_whole(model, net, rank):
    net.spare(recompute(loss, model, rank) * rows(rank)).sum().backward()


def a_nested_backward_pass(model, net, rank):
    net.b(Reentrant.apply(model(rows(rank))["a"], net.spare)).square().sum().backward()
    Reentrant.apply(model(rows(rank))["a"], net.spare).square().sum().backward()


def frozen(model, net, rank):
    net.body.weight.stop_gradient = True
    loss(model, rank).backward()
    net.body.weight.stop_gradient = False


def cast_and_back(model, net, rank):
    net.to(dtype="float64").to(dtype="float32")
    loss(net, rank).backward()


LOOPS = [
    one_output,
    one_output,
    an_output_for_each_process,
    a_sublayer_after_the_model,
    the_inner_layer,
    two_forward_passes_first,
    a_retained_graph,
    a_gradient_penalty,
    recomputed_whole,
    a_nested_backward_pass,
    frozen,
    one_output,
    cast_and_back,
]


def assert_mean_of(model, copies, label="", tolerance=1e-5):
    for mine, *each in zip(*(net.parameters() for net in (model, *copies)), strict=True):
        grads = [param.grad.astype("float32").numpy() for param in each if param.grad is not None]
        assert (mine.grad is not None) == bool(grads), label
        if grads:
            got, expected = mine.grad.astype("float32"), sum(grads) / len(copies)
            np.testing.assert_allclose(got, expected, tolerance, tolerance, err_msg=label)


def replicas(**options):
    model = paddle.DataParallel(build(Heads), **options)
    return model, [build(Heads) for _ in range(dist.get_world_size())]


def unusual_loops(rank):
    for size, clear in [(TINY, False), (TINY, True), (25, None)]:
        model, copies = replicas(comm_buffer_size=size)
        for loop in LOOPS:
            loop(model, model._layers, rank)
            for other, net in enumerate(copies):
                loop(net, net, other)
            assert_mean_of(model, copies, loop.__name__)
            for net in (model, *copies) if clear is not None else ():
                net.clear_gradients(set_to_zero=clear)


def two_models_of_which_one_is_recomputed(rank):
    """The first forward pass that tracks the gradients of `first` is within the backward pass."""
    (first, firsts), (second, seconds) = replicas(), replicas()
    for other, (a, b) in [(rank, (first, second)), *enumerate(zip(firsts, seconds, strict=True))]:
        (x := rows(other)).stop_gradient = False
        b(Reentrant.apply(x, lambda x, a=a: a(x)["a"]))["a"].square().sum().backward()
    assert_mean_of(first, firsts)
    assert_mean_of(second, seconds)


def decorated_after_wrapping(rank):
    for master_grad in (False, True):
        model, copies = replicas()
        loss(model, rank).backward()
        model.clear_gradients(set_to_zero=False)
        for other, net in [(rank, model), *enumerate(copies)]:
            optimizer = paddle.optimizer.SGD(parameters=net.parameters())
            with mock.patch("paddleshim._core.autocast.accelerated", return_value=True):
                paddle.amp.decorate(net, optimizer, "O2", "bfloat16", master_grad=master_grad)
            net(rows(other).astype("bfloat16"))["a"].square().mean().backward()
        assert_mean_of(model, copies, tolerance=2e-2)


def buckets_leave_during_the_backward_pass(rank):
    model, events = paddle.DataParallel(build(Heads), comm_buffer_size=TINY), []
    loss(model, rank).backward()

    def send(_, bucket):
        events.append("bucket")
        (done := torch.futures.Future()).set_result(bucket.buffer())
        return done

    model._averager._overlap._ddp.register_comm_hook(None, send)
    model._layers.body.weight.register_hook(lambda _: events.append("first layer"))
    loss(model, rank).backward()
    assert events.index("bucket") < events.index("first layer")


def statistics_between_buckets(rank):
    """The last layer's buckets leave before `SyncBatchNorm`'s exchange in one process only."""

    def make():
        return nn.Sequential(nn.Linear(3, 3), nn.SyncBatchNorm(3), nn.Linear(3, 3))

    model, alone = paddle.DataParallel(build(make), comm_buffer_size=TINY), build(make)
    model(rows(rank)).sum().backward()
    model.clear_gradients()
    for net in (model._layers, alone):
        (net[:2] if rank else net)(rows(rank)).exp().sum().backward()
    fused_allreduce_gradients(alone.parameters(), None)
    assert_mean_of(model, [alone])


def after_a_failed_pass(rank):
    model, copies = replicas()
    net = model._layers
    try:
        net.b(Reentrant.apply(model(rows(rank))["a"], net.spare) @ net.spare.weight).backward()
    except (RuntimeError, OSError) as error:
        assert "two gradients" in str(error)
    else:
        raise AssertionError("the second gradient was not noticed")
    model.clear_gradients(set_to_zero=False)
    loss(model, rank).backward()
    twin = copy.deepcopy(model)
    loss(twin, rank).backward()
    for other, net in enumerate(copies):
        loss(net, other).backward()
    assert_mean_of(model, copies)
    assert_mean_of(twin, copies)


def a_dropped_model_is_freed(rank):
    model = paddle.DataParallel(build(Heads))
    loss(model, rank).backward()
    leaf = weakref.ref(model._layers.a.weight._t)
    del model
    gc.collect()
    gc.collect()
    assert leaf() is None


def without_sync_first(model, net, rank):
    with getattr(model, "no_sync", contextlib.nullcontext)():
        loss(model, rank + 5).backward()
    loss(model, rank).backward()


def averaged_by_hand(model, net, rank):
    loss(model, rank).backward()
    if model is not net:
        fused_allreduce_gradients(model.parameters(), None)


def scattered_gradients(rank):
    def optimizer_of(net):
        groups = [{"params": [net.a.bias]}, {"params": [*net.body.parameters(), net.a.weight]}]
        groups.append({"params": net.b.parameters()})
        return paddle.optimizer.SGD(0.5, groups, grad_clip=nn.ClipGradByGlobalNorm(0.5))

    count, net, whole = dist.get_world_size(), build(Heads), build(Heads)
    model, optimizer, _ = group_sharded_parallel(net, optimizer_of(net), "os_g", buffer_max_size=1)
    reference, early = optimizer_of(whole), []
    for loop in [*LOOPS, without_sync_first, averaged_by_hand]:
        for _ in range(2):  # the second adds to gradients that are scattered
            loop(model, net, rank)
            for other in range(count):
                loop(whole, whole, other)
        for mine, param in zip(net.parameters(), whole.parameters(), strict=True):
            if param.grad is not None:
                param.grad = param.grad / count
            owner = optimizer._param2rank.get(mine.name, rank)
            assert (mine.grad is not None) == (owner == rank and param.grad is not None)
        for each, layers in [(optimizer, net), (reference, whole)]:
            each.step()
            layers.clear_gradients(set_to_zero=False)
        assert_same(weights(net), weights(whole))
    net.body.weight.register_hook(lambda _: early.extend(p.grad for p in net.b.parameters()))
    model(rows(rank))["more"][0][0].sum().backward()
    assert [grad is not None for grad in early] == list(map(optimizer._owns, net.b.parameters()))


CHECKS = [
    scattered_gradients,
    unusual_loops,
    two_models_of_which_one_is_recomputed,
    decorated_after_wrapping,
    buckets_leave_during_the_backward_pass,
    statistics_between_buckets,
    after_a_failed_pass,
    a_dropped_model_is_freed,
]
