"""A pipeline in eager mode: two stages, and with four processes two copies or two model shards."""

import numpy as np

import paddleshim as paddle
from paddleshim import distributed as dist
from paddleshim import nn
from paddleshim.distributed import fleet
from paddleshim.distributed.fleet import meta_parallel as mp

from models import GPT, adam, assert_same, share, train, weights  # isort: skip


def network(stages, linear):
    steps = [
        mp.SharedLayerDesc("words", nn.Embedding, None, "weight", 12, 4),
        mp.LayerDesc(linear, 4, 4),
        lambda x: (x.tanh(), x.argmax(-1, keepdim=True), None),
        lambda message: message[0] * (1 + message[1].astype("float32")),
        mp.LayerDesc(nn.LayerNorm, 4),
        mp.SharedLayerDesc("words", nn.Embedding, lambda e, x: x @ e.weight.T, "weight", 12, 4),
    ]
    return mp.PipelineLayer(steps, stages, loss_fn=nn.CrossEntropyLoss())


def pipeline_layer(rank):
    for shards in range(1, dist.get_world_size() // 2 + 1):
        strategy, copies = fleet.DistributedStrategy(), dist.get_world_size() // (2 * shards)
        strategy.hybrid_configs = {"pp_degree": 2, "mp_degree": shards}
        strategy.pipeline_configs = {"accumulate_steps": 4, "micro_batch_size": 2 // copies}
        fleet.init(is_collective=True, strategy=strategy)
        groups = fleet.get_hybrid_communicate_group()

        def own(state, layer, groups=groups, shards=shards):
            at, split = (
                groups.get_model_parallel_rank(),
                {"1.weight": np.split(state["1.weight"], shards)},
            )
            return {
                key: split[key][at] if key in split else state[key] for key in layer.state_dict()
            }

        whole, stage = network(1, nn.Linear), network(2, mp.RowParallelLinear)
        stage.set_state_dict(own(weights(whole), stage))
        model = fleet.distributed_model(stage)
        optimizer = fleet.distributed_optimizer(adam(stage.parameters()))
        batches = share(GPT.batches(), groups.get_data_parallel_rank(), copies)
        for batch in batches:
            model.train_batch([*map(paddle.to_tensor, batch)], optimizer)
        whole.forward = lambda x, y, run=whole.forward: nn.functional.cross_entropy(run(x), y)
        expected = train(whole, adam(whole.parameters()), GPT.batches())
        assert len(weights(stage)) < len(expected)
        assert_same(weights(stage), own(expected, stage))
        batch = [*map(paddle.to_tensor, batches[0])]
        np.testing.assert_allclose(model.eval_batch(batch, compute_loss=True), whole(*batch), 1e-5)


CHECKS = [pipeline_layer]
