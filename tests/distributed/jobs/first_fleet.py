"""The transpiler and the `fleet` of Paddle 1.8, for two processes."""

import tempfile
from pathlib import Path

import numpy as np

import paddleshim as paddle
from paddleshim import fluid
from paddleshim.fluid.incubate.fleet.base import role_maker
from paddleshim.fluid.incubate.fleet.collective import DistributedStrategy, TrainStatus, fleet

from models import new_programs  # isort: skip

ROWS = np.linspace(-1, 1, 12, dtype="float32").reshape(4, 3) ** 3
ENDPOINTS = "127.0.0.1:1,127.0.0.1:2"  # only counted: the launcher says where to meet


def train(rows, prepare, seed=0):
    """The weight after three steps. `prepare` records the update, and may give a program."""
    with new_programs():
        paddle.seed(seed)
        y = fluid.layers.fc(fluid.data("x", [None, 3]), 2, param_attr="w")
        program = prepare(fluid.optimizer.SGD(0.3), fluid.layers.mean(y * y))
        executor = fluid.Executor()
        executor.run(fluid.default_startup_program())
        return [executor.run(program, {"x": rows}, ["w"]) for _ in range(3)][-1][0]


def transpiled(rank, mode, collective_mode=None):
    def prepare(optimizer, loss):
        optimizer.minimize(loss)
        config, strategy = fluid.DistributeTranspilerConfig(), fluid.BuildStrategy()
        config.mode, config.collective_mode, strategy.num_trainers = mode, collective_mode, 2
        fluid.DistributeTranspiler(config).transpile(rank, trainers=ENDPOINTS)
        return fluid.CompiledProgram(loss.block.program).with_data_parallel(loss.name, strategy)

    return prepare


def by_fleet(**options):
    def prepare(optimizer, loss):
        fleet.init(role_maker.PaddleCloudRoleMaker(is_collective=True))
        vars(strategy := DistributedStrategy()).update(options)
        fleet.distributed_optimizer(optimizer, strategy).minimize(loss)
        return fleet.main_program

    return prepare


def replicas_take_the_step_of_the_whole_batch(rank):
    expected = train(ROWS, lambda optimizer, loss: optimizer.minimize(loss) and None)
    for prepare in (
        transpiled(rank, "nccl2"),
        transpiled(rank, "collective", "local_sgd"),
        by_fleet(),
        by_fleet(use_local_sgd=True),
    ):
        np.testing.assert_allclose(train(ROWS[rank::2], prepare, rank), expected, atol=1e-6)


def numbered_checkpoints(rank):
    with new_programs() as main, tempfile.TemporaryDirectory() as folder:
        count, executor = fluid.layers.autoincreased_step_counter(), fluid.Executor()
        executor.run(fluid.default_startup_program())
        assert fleet.load_check_point(executor, folder, rank, main) is None
        for epoch in range(2):
            executor.run(main)
            status = TrainStatus(epoch)
            fleet.save_check_point(executor, folder, status, main, remain_all_checkpoint=False)
        executor.run(main)
        assert fleet.load_check_point(executor, folder, rank, main).next() == 2
        assert executor.run(main, fetch_list=[count]) == [3]
        assert [path.suffix for path in Path(folder).iterdir()] == [".1"]


def a_global_shuffle_deals_the_samples_out(rank):
    with new_programs(), tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "part")).write_text("1 1\n1 2\n1 3\n" if rank else "1 4\n")
        dataset = paddle.distributed.InMemoryDataset()
        dataset.init(use_var=[fluid.data("id", [None, 1], "int64")])
        dataset.set_filelist([path])
        dataset.load_into_memory()
        dataset.global_shuffle(fleet)
        own = [int(np.array(feed["id"]).item()) for feed in dataset._feeds()]
        assert sorted(id for share in fleet.util.all_gather(own) for id in share) == [1, 2, 3, 4]
        assert dataset.get_memory_data_size(fleet) == 4


CHECKS = [
    replicas_take_the_step_of_the_whole_batch,
    numbered_checkpoints,
    a_global_shuffle_deals_the_samples_out,
]
