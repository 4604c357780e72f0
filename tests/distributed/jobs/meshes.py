"""Distributed tensors, on a mesh of one or two data rows by two model columns."""

import os
import warnings

import numpy as np
import pytest
from models import (
    GPT,
    MLP,
    adam,
    alone,
    assert_same,
    build,
    new_programs,
    train,
    train_program,
    weights,
)  # isort: skip

import paddleshim as paddle
from paddleshim import distributed as dist
from paddleshim import nn, static
from paddleshim.distributed import Partial, Replicate, Shard
from paddleshim.distributed.auto_parallel.api import dtensor_from_local
from paddleshim.distributed.fleet import auto
from paddleshim.distributed.flex_checkpoint.dcp.full_param import full_param
from paddleshim.distributed.fsdp import fully_shard

from programs import by_fleet  # isort: skip
from replicas import Normalised  # isort: skip

F = nn.functional
MESH = dist.ProcessMesh(np.arange(dist.get_world_size()).reshape(-1, 2), ["dp", "mp"])
LINE = dist.ProcessMesh(MESH.process_ids, ["x"])


def split_weights(model):
    """Each parameter to split over the model axis, with its axis."""
    for name, layer in model.named_sublayers():
        if name.endswith(tuple(model.columns)):
            yield from ((layer.weight, 1), (layer.bias, 0))
        elif name.endswith(tuple(model.rows)):
            yield layer.weight, 0


def by_rows(array):
    return dist.shard_tensor(array, MESH, [Shard(0), Replicate()])


def eager_training(rank):
    for kind, stage in [
        (MLP, None),
        (GPT, None),
        (GPT, dist.ShardingStage1),
        (MLP, dist.ShardingStage3),
    ]:
        model = build(kind, seed=rank)
        for parameter, axis in split_weights(model):
            dist.shard_tensor(parameter, MESH, [Replicate(), Shard(axis)])
            assert parameter._local_value().shape[axis] * 2 == parameter.shape[axis]
        optimizer = dist.shard_optimizer(adam(model.parameters()), stage and stage("dp", MESH))
        assert_same(train(model, optimizer, kind.batches(), by_rows), alone(kind))
        assert model.middle.placements == [Shard(0), Shard(2) if kind is MLP else Replicate()]
        moment = optimizer._get_accumulator(
            "moment1", next(p for p, axis in split_weights(model) if axis)
        )
        assert moment.placements == [Shard(0) if stage else Replicate(), Shard(1)]


def fully_sharded(rank):
    model = fully_shard(build(MLP, seed=rank), mesh=LINE)
    optimizer, layout = adam(model.parameters()), [Shard(0)]
    got = train(model, optimizer, MLP.batches(), lambda x: dist.shard_tensor(x, LINE, layout))
    assert_same(got, alone(MLP))
    moment = optimizer._get_accumulator("moment1", model.down.weight)
    assert moment.placements == model.down.weight.placements == layout


def other_optimisers_and_statistics(rank):
    for make in (paddle.optimizer.Lamb, paddle.optimizer.Momentum):
        model = build(Normalised)
        dist.shard_tensor(model.conv.weight, LINE, [Shard(2)])  # unevenly
        got = train(model, make(0.1, parameters=model.parameters()), MLP.batches(), by_rows)
        expected = alone(Normalised, lambda parameters, make=make: make(0.1, parameters=parameters))
        del got["conv.bias"], expected["conv.bias"], got["norm._mean"], expected["norm._mean"]
        assert_same(got, expected, 1e-4)  # that bias has no effect, so its gradient is only noise


def static_training(rank):
    def annotate(model, data):
        for x in data:
            mapping = [0] + [-1] * (x.ndim - 1)
            auto.shard_tensor(x, dist_attr={"process_mesh": MESH, "dims_mapping": mapping})
        for parameter, axis in split_weights(model):
            auto.shard_tensor(parameter, MESH, [None, "mp", None][1 - axis :][: parameter.ndim])
        scopes.append((static.global_scope(), parameter))

    for kind, optimizer in [(MLP, lambda model: adam()), (GPT, by_fleet(recompute={}))]:
        expected, loss = train_program(kind, kind.batches())
        scopes = []
        got, fetched = train_program(kind, kind.batches(), optimizer, annotate, seed=rank)
        assert_same(got, expected)
        np.testing.assert_allclose(fetched, loss, rtol=1e-5)
        scope, parameter = scopes[0]
        assert len(parameter.get_value(scope)._t.to_local()) * 2 == parameter.shape[0]


OPERATORS = [
    lambda x, y: x * y[0] + y.exp(),
    lambda x, y: paddle.matmul(x, y, transpose_x=True),
    lambda x, y: paddle.matmul(x, y[0], transpose_y=True),
    lambda x, y: F.linear(x, y[0].T, y[1, :, 0]),
    lambda x, y: x.sum(1) + y.mean(0, keepdim=True).sum(1) * x.max(1) + y.mean(),
    lambda x, y: F.softmax(x, 1) * F.layer_norm(y, [6], y[0, 0], y[1, 1]),
    lambda x, y: (
        x.reshape([8, 2, 6]).flatten(1).reshape([2, 48]).unsqueeze(1) * y.reshape([-1, 2]).T[0]
    ),
    lambda x, y: (
        paddle.concat([x[:, 1:, None], y[..., None, :]], 1).transpose([3, 0, 1, 2]).split(2, 1)[1]
    ),
    lambda x, y: F.scaled_dot_product_attention(
        x.reshape([4, 4, 2, 3]), *[y.reshape([4, 4, 2, 3])] * 2
    ),
    lambda x, y: F.embedding((x > 0).astype("int64"), y[0]),
    lambda x, y: (
        F.cross_entropy(x, y.argmax(-1)) + F.cross_entropy(y, x.argmax(-1), ignore_index=2)
    ),
    lambda x, y: F.mse_loss(x, y) + F.l1_loss(x, y, "sum"),
    lambda x, y: F.avg_pool2d(F.conv2d(x.unsqueeze(1), y[:2, None, :2, :2]), 2, 1),
    lambda x, y: F.dropout(x) * F.dropout(y, axis=1),
    lambda x, y: paddle.cumsum(x, 0).sort(1) + y[y > 0].sum() + paddle.shape(x)[0],
]


def operators(rank):
    """Whatever the layouts, values and gradients are those of the whole tensors."""
    random = np.random.default_rng(0)
    arrays = random.normal(size=(2, 4, 4, 6)).astype("float32")
    choices = [Replicate(), Shard(0), Shard(1), Shard(2), Partial()]

    def outcome(operator, layouts):
        paddle.seed(0)
        leaves = [paddle.to_tensor(array, stop_gradient=False) for array in arrays]
        pairs = zip(leaves, layouts, strict=True)
        result = operator(*(dist.reshard(x, MESH, at) if at else x for x, at in pairs))
        result.sin().sum().backward()
        return [result.numpy(), *(x.gradient() for x in leaves if x.grad is not None)]

    for index, operator in enumerate(OPERATORS):
        expected = outcome(operator, [None, None])
        for trial in range(1, 4):
            layouts = [[random.choice(choices), choices[trial]], list(random.choice(choices, 2))]
            for mine, theirs in zip(outcome(operator, layouts), expected, strict=True):
                message = f"operator {index}, {layouts}"
                np.testing.assert_allclose(mine, theirs, 2e-4, 2e-4, err_msg=message)


def tensors(rank):
    count, rows = LINE.size, np.arange(8.0, dtype="float32").reshape(4, 2)
    x = dist.shard_tensor(rows, LINE, [Shard(0)], stop_gradient=False)
    assert (x.shape, x.is_dist(), x.process_mesh) == ([4, 2], True, LINE)
    assert x._local_value().tolist() == np.split(rows, count)[rank].tolist()
    assert x.tolist() == rows.tolist() and "7." in repr(x) and x[3, 1].item() == 7
    (x * x).sum().backward()
    assert x.grad.placements == [Shard(0)] and x.grad.tolist() == (2 * rows).tolist()
    whole, term = dist.unshard_dtensor(x), dist.reshard(x, LINE, [Partial()])
    assert not whole.is_dist() and whole.tolist() == term.tolist() == rows.tolist()
    assert term._local_value().tolist() == (rows * (rank == 0)).tolist()

    y, total = dist.dtensor_from_fn(paddle.zeros, LINE, [Shard(0)], [4, 2]), paddle.zeros([])
    y.set_value(rows)
    y[1] = 9
    total.add_(y.sum())
    assert y.placements == [Shard(0)] and float(total) == 41
    layer = dist.shard_layer(nn.Linear(2, 2), LINE).to(dtype="float64")
    assert layer.weight._local_value().dtype == paddle.float64 and layer.weight.trainable
    mean = dtensor_from_local(
        paddle.to_tensor(float(rank)), LINE, [Partial(dist.ReduceType.kRedAvg)]
    )
    assert float(mean) == (count - 1) / 2
    with pytest.raises(ValueError, match="does not fit"):
        dist.shard_tensor(rows, dist.ProcessMesh([0, 1, 2]), [Shard(0)])


def local_code(rank):
    x = dist.shard_tensor(np.arange(4, dtype="float32"), LINE, [Shard(0)], stop_gradient=False)

    class Squares(dist.LocalLayer):
        def forward(self, part):
            assert part.shape == [4 // LINE.size]
            return (part * part).sum()

    total = Squares([(LINE, [Partial()])], [None])(x)
    total = total + dist.local_map(lambda part: part * 3, [[Shard(0)]])(x).sum()
    total.backward()
    assert (float(total), x.grad.tolist()) == (32, [3, 5, 7, 9])


def meshes_of_some_processes(rank):
    """The seeds of pipelines put each end of a model on a mesh of its own."""
    first, second = (MESH.get_mesh_with_dim("mp", at) for at in range(2))

    def annotate(model, data):
        for x, mesh in zip(
            (*data, model.up.weight, model.down.weight), [first, second] * 2, strict=True
        ):
            auto.shard_tensor(
                x, dist_attr={"process_mesh": mesh, "dims_mapping": [0, -1, -1][: x.ndim]}
            )

    with pytest.warns(UserWarning, match="repeat its work"):
        got, _ = train_program(MLP, MLP.batches(), annotate=annotate)
    assert_same(got, train_program(MLP, MLP.batches())[0])


def plans_and_loaders(rank):
    model, plans = build(MLP), {"up": dist.ColWiseParallel(), "down.weight": dist.RowWiseParallel()}
    plans["norm"] = dist.SequenceParallelEnable()
    config = {"mp_config": {"parallelize_plan": plans}, "dp_config": {"sharding_level": 1}}
    model, optimizer = dist.parallelize(model, adam(model.parameters()), MESH, config)
    assert model.up.weight._local_shape == [6, 12] and model.out.weight.is_dist()
    batches = [[[paddle.to_tensor(x) for x in batch], None] for batch in MLP.batches()]
    loader = dist.shard_dataloader(batches, MESH, shard_dims="dp")
    step = dist.to_static(model, loader, lambda loss, _: loss, optimizer)
    for batch in loader():
        step(*batch)
    assert_same(weights(model), alone(MLP))


def checkpoints(rank):
    """Saved in one layout, and loaded in another."""
    rows = np.arange(15, dtype="float32").reshape(5, 3)
    for scale in (7, 1):
        state = {
            "w": dist.shard_tensor(rows * scale, MESH, [Shard(0), Shard(0)]),
            "n": {"b": paddle.ones([])},
        }
        state["part"] = dist.shard_weight("part", paddle.full([1], rank), 0, LINE.get_group())
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            dist.save_state_dict(state, "checkpoint")
    assert len(os.listdir("checkpoint")) == 1 + LINE.size
    target = {"w": dist.shard_tensor(rows * 0, LINE, [Shard(1)]), "part": paddle.zeros([LINE.size])}
    dist.load_state_dict(target, "checkpoint")
    assert target["w"].tolist() == rows.tolist() and target["part"].tolist() == LINE.process_ids
    assert float(dist.load_merged_state_dict("checkpoint", prefix="n")["b"]) == 1

    # A fused weight has each process's share of its gate, and then of its other half.
    halves = {
        "gate": paddle.arange(2.0 * LINE.size)[None],
        "up": -paddle.arange(2.0 * LINE.size)[None],
    }
    dist.save_state_dict(halves, "halves", safetensors=True)
    fused = {"w": dist.shard_weight("w", paddle.zeros([1, 4]), 1, LINE.get_group())}
    config = {"aoa_statements": ["gate, up -> w, fused_ffn"]}
    dist.load_state_dict(fused, "halves", aoa_config=config, safetensors=True)
    assert fused["w"].local_tensor.tolist() == [[2 * rank, 2 * rank + 1, -2 * rank, -2 * rank - 1]]
    back = full_param(fused, {**config, "aoa_config_reverse": True})
    assert {key: x.tolist() for key, x in back} == {key: x.tolist() for key, x in halves.items()}


def a_program_cannot_also_be_a_pipeline(rank):
    with new_programs(), pytest.raises(NotImplementedError, match="both"):
        x = auto.shard_tensor(static.data("x", [4, 2]), MESH, ["dp", None])
        by_fleet(pipeline={})(None).minimize(static.nn.fc(x, 1).mean())
    paddle.disable_static()


CHECKS = [
    eager_training,
    fully_sharded,
    other_optimisers_and_statistics,
    static_training,
    operators,
    tensors,
    local_code,
    meshes_of_some_processes,
    plans_and_loaders,
    checkpoints,
    a_program_cannot_also_be_a_pipeline,
]
