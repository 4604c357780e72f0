"""Hugging Face checkpoints: safetensors folders, and the statements of an `aoa_config`."""

import numpy as np
import pytest
from safetensors.numpy import save_file

import paddleshim as paddle
from paddleshim import distributed as dist
from paddleshim.distributed.flex_checkpoint.dcp.full_param import full_param


def counting(*shape, start=0):
    return np.arange(start, start + np.prod(shape), dtype="float32").reshape(shape)


def blocks(arrays):
    return dist.build_sharded_state_dict({k: paddle.to_tensor(v) for k, v in arrays.items()})


def converted(arrays, *statements, **settings):
    config = {"aoa_statements": statements, **settings}
    return {key: tensor.tolist() for key, tensor in full_param(blocks(arrays), config)}


ROW = counting(1, 8)
QKV = {"q": counting(1, 4), "k": counting(1, 2, start=10), "v": counting(1, 2, start=20)}
HEADS = "num_heads=4, num_key_value_groups=2"


@pytest.mark.parametrize(
    ("arrays", "statements", "expected"),
    [
        ({"a": counting(1, 2), "b": ROW}, ["a^T -> c", "b -> _"], {"c": [[0], [1]]}),
        ({"a": counting(1, 2, 1)}, ["a -> a, permute='[1, 2, 0]'"], {"a": [[[0]], [[1]]]}),
        ({"a": counting(2)}, ["a -> b[1:3], axis=0"], {"b_1": [0], "b_2": [1]}),
        ({"e.10": ROW[0, :1], "e.9": ROW[0, 1:2]}, ["e.* -> e, axis=0"], {"e": [1, 0]}),
        (
            {"l.3.e.1": ROW[0, :1]},
            ["l.$LAYER_ID.e.$EXPERT_ID -> x.$LAYER_ID.$EXPERT_ID"],
            {"x.3.1": [0]},
        ),
        ({"l.3": ROW[0, :1]}, ["l.$LAYER_ID_OFFSET -> m.$LAYER_ID_OFFSET"], {"m.2": [0]}),
        ({"a": np.float32([257])}, ["a -> a, dtype='float16'"], {"a": [257]}),
        (QKV, [f"q, k, v -> w, fused_qkv, {HEADS}"], {"w": [[0, 1, 10, 20, 2, 3, 11, 21]]}),
        (QKV, [f"q, k, v -> w, fused_qkv_old, {HEADS}"], {"w": [[0, 1, 2, 3, 10, 11, 20, 21]]}),
        ({"w": counting(1, 2)}, ["w -> g, u, fused_ffn"], {"g": [[0]], "u": [[1]]}),
    ],
)
def test_statements(arrays, statements, expected):
    assert converted(arrays, *statements) == expected


def test_reversed_statements_undo_them():
    arrays = {f"l.0.{name}": array.T for name, array in QKV.items()}
    names = ", ".join(f"l.$LAYER_ID.{name}^T" for name in QKV)
    statements = [f"{names} -> m.$LAYER_ID.w, fused_qkv, {HEADS}"]
    fused = {key: np.float32(value) for key, value in converted(arrays, *statements).items()}
    back = converted(fused, *statements, aoa_config_reverse=True)
    assert back == {key: array.tolist() for key, array in arrays.items()}


@pytest.mark.parametrize(
    "statement",
    [
        "a",
        "a -> b^T",
        "z -> b",
        "a -> b, c",
        "a -> b[0:3], axis=1",
        "a -> b, size=1",
        "a, a -> b, c",
    ],
)
def test_a_bad_statement_is_quoted(statement):
    with pytest.raises(ValueError, match="aoa statement") as caught:
        converted({"a": ROW}, statement)
    assert statement in str(caught.value)


@pytest.fixture
def folder(tmp_path):
    save_file({"w": counting(3, 2)}, tmp_path / "model-1.safetensors")
    save_file({"b": np.array([0x3F80, 0x4000, 0x4040], "uint16")}, tmp_path / "model-2.safetensors")
    return str(tmp_path)


def load(layer, folder, *statements):
    config = {"aoa_statements": statements}
    dist.load_state_dict(layer.sharded_state_dict(), folder, aoa_config=config, safetensors=True)


def test_loading_a_folder_of_safetensors(folder):
    layer = paddle.nn.Linear(2, 3)
    load(layer, folder, "w^T -> weight", "b -> bias, dtype='float32'")
    assert (layer.weight.tolist(), layer.bias.tolist()) == (counting(3, 2).T.tolist(), [1, 2, 3])


@pytest.mark.parametrize(
    ("statement", "error"), [("w -> weight", ValueError), ("w -> x", KeyError)]
)
def test_a_load_that_fails_changes_nothing(folder, statement, error):
    layer = paddle.nn.Linear(2, 3)
    state = dict(reversed(layer.sharded_state_dict().items()))
    config = {"aoa_statements": ["b -> bias", statement]}
    with pytest.raises(error, match="weight"):
        dist.load_state_dict(state, folder, aoa_config=config, safetensors=True)
    assert layer.bias.tolist() == [0, 0, 0]


@pytest.mark.parametrize("safetensors", [False, True])
def test_an_optimisers_state_follows_its_weights(tmp_path, safetensors):
    def trained(*sizes):
        layer = paddle.nn.Linear(*sizes, bias_attr=False)
        optimizer = paddle.optimizer.AdamW(parameters=layer.parameters())
        layer(paddle.to_tensor(counting(1, sizes[0]))).sum().backward()
        optimizer.step()
        return optimizer.sharded_state_dict(layer.sharded_state_dict())

    saved, target = trained(2, 3), trained(3, 2)
    kinds = ["beta1_pow_acc_0", "beta2_pow_acc_0", "moment1_0", "moment2_0"]
    assert sorted(saved) == [f"weight.{kind}" for kind in kinds]
    dist.save_state_dict(saved, str(tmp_path), safetensors=safetensors)
    config = {"aoa_statements": ["weight^T -> weight"]}
    dist.load_state_dict(target, str(tmp_path), aoa_config=config, safetensors=safetensors)
    for key, block in target.items():
        assert block.local_tensor.tolist() == saved[key].local_tensor.numpy().T.tolist()
