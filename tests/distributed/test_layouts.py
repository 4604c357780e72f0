"""Meshes, annotations and sharded checkpoints, within one process."""

import pickle

import numpy as np
import pytest

import paddleshim as paddle
from paddleshim import distributed as dist
from paddleshim.distributed import Partial, Replicate, Shard
from paddleshim.distributed.fleet import auto

MESH = dist.ProcessMesh([[0, 1, 2], [3, 4, 5]], ["x", "y"])


def test_parts_of_a_mesh():
    assert (MESH[1].process_ids, MESH[1].dim_names, MESH[:, 2].process_ids) == (
        [3, 4, 5],
        ["y"],
        [2, 5],
    )
    assert MESH.get_mesh_with_dim("y", 1) == dist.ProcessMesh([1, 4]) != MESH["x"]
    assert (MESH.get_dim_size("y"), MESH.get_rank_by_dim_and_process_id("y", 5)) == (3, 2)
    with pytest.raises(AssertionError, match="distinct"):
        dist.ProcessMesh([0, 0])


def test_alone_a_layout_is_only_noted():
    x = dist.shard_tensor([[1.0, 2.0]], MESH, [Shard(-1)], stop_gradient=False)
    assert (x.is_dist(), x.process_mesh, x.placements) == (True, MESH, [Shard(1), Replicate()])
    y = dist.reshard(x, MESH, [Partial(), Replicate()])
    dist.unshard_dtensor(y).sum().backward()
    assert y._local_value().tolist() == [[1, 2]] and x.grad.tolist() == [[1, 1]]
    assert not paddle.ones([1]).is_dist()


@pytest.mark.parametrize(
    ("placements", "error"),
    [([Shard(2)], ValueError), ([Replicate()] * 3, ValueError), ([0], TypeError)],
)
def test_bad_placements(placements, error):
    with pytest.raises(error):
        dist.shard_tensor(paddle.ones([2, 2]), MESH, placements)


def test_older_annotations(static):
    x, y = paddle.static.data("x", [4, 2]), paddle.static.data("y", [4, 2])
    auto.shard_tensor(x, dist_attr={"process_mesh": MESH, "dims_mapping": [1, -1]})
    with pytest.warns(UserWarning, match="dims_mappig"):
        auto.shard_tensor(y, dist_attr={"process_mesh": [0, 1], "dims_mappig": [0, -1]})
    assert (x.placements, y.placements) == ([Replicate(), Shard(0)], [Replicate()])
    assert static((x + y).sum(), x=np.ones((4, 2), "float32"), y=np.ones((4, 2), "float32")) == 16
    for mapping in ([0], [0, 0], [2, -1]):
        with pytest.raises(AssertionError):
            auto.shard_tensor(x, dist_attr={"process_mesh": MESH, "dims_mapping": mapping})


@pytest.fixture
def checkpoint(tmp_path):
    state = {"a": paddle.ones([2], "bfloat16"), "more": {"b": paddle.arange(3)}}
    dist.save_state_dict(state, str(tmp_path))
    return tmp_path


def test_a_checkpoint_has_paddles_layout(checkpoint):
    assert sorted(file.name for file in checkpoint.iterdir()) == ["0.metadata", "0_0.distcp"]
    assert b"paddleshim" not in (checkpoint / "0.metadata").read_bytes()
    state = dist.load_merged_state_dict(str(checkpoint))
    assert (state["a"].dtype, state["more.b"].tolist()) == (paddle.bfloat16, [0, 1, 2])


def test_a_state_that_does_not_fit_is_left_alone(checkpoint):
    state = {"a": paddle.zeros([2]), "new": paddle.zeros([1]), "more.b": paddle.zeros([4])}
    with (
        pytest.warns(UserWarning, match="no new"),
        pytest.raises(ValueError, match=r"\[3\] in the"),
    ):
        dist.load_state_dict(state, str(checkpoint))
    assert state["a"].tolist() == [0, 0]


def test_metadata_cannot_name_other_objects(checkpoint):
    (checkpoint / "0.metadata").write_bytes(pickle.dumps(print))
    with pytest.raises(ValueError, match="print"):
        dist.load_merged_state_dict(str(checkpoint))
