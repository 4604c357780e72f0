"""A copy of a layer with its optimiser, or a second optimiser, continues as the first would."""

import copy
import functools
import operator
import pickle

import pytest

import paddleshim as paddle
from paddleshim import nn, optimizer
from paddleshim.optimizer import _state

COPIES = {
    "deepcopy": copy.deepcopy,
    "deepcopy, optimiser first": lambda pair: copy.deepcopy(pair[::-1])[::-1],
    "pickle": lambda pair: pickle.loads(pickle.dumps(pair)),
}


def decaying_by_name(layer):
    decays = functools.partial(operator.eq, layer.weight.name)
    return optimizer.AdamW(
        0.1, parameters=layer.parameters(), weight_decay=0.5, apply_decay_param_fun=decays
    )


def with_masters(layer):
    layer.to(dtype="bfloat16")
    return optimizer.Adam(0.1, parameters=layer.parameters(), multi_precision=True)


def resumed(layer):
    step(layer, first := optimizer.Adam(0.1, parameters=layer.parameters()))
    second = optimizer.Adam(0.1, parameters=layer.parameters())
    second.set_state_dict(first.state_dict())
    return second


OPTIMIZERS = {
    "groups": lambda layer: optimizer.Momentum(
        0.1, parameters=[{"params": [layer.weight], "momentum": 0.5}, {"params": [layer.bias]}]
    ),
    "wrapped": lambda layer: paddle.incubate.LookAhead(
        optimizer.RMSProp(0.1, parameters=layer.parameters()), k=2
    ),
    **{make.__name__: make for make in (decaying_by_name, with_masters, resumed)},
}


def step(layer, stepper):
    (layer(paddle.ones([1, 2], layer.weight.dtype)) ** 2).sum().backward()
    stepper.step()
    stepper.clear_grad()
    return layer.weight.tolist(), layer.bias.tolist()


@pytest.mark.parametrize("steps", [0, 3])
@pytest.mark.parametrize("kind", OPTIMIZERS)
@pytest.mark.parametrize("how", COPIES)
def test_a_copy_takes_the_same_steps(how, kind, steps):
    layer = nn.Linear(2, 2)
    pair = layer, OPTIMIZERS[kind](layer)
    for _ in range(steps):
        step(*pair)
    twins = COPIES[how](pair)
    assert list(twins[1].state_dict()) == list(pair[1].state_dict())
    assert [step(*twins) for _ in range(3)] == [step(*pair) for _ in range(3)]


@pytest.mark.parametrize("how", COPIES)
def test_a_copy_has_its_own_fused_buffer(how):
    layer = nn.Linear(2, 2)
    pair = layer, optimizer.Adam(0.1, parameters=layer.parameters())
    pair[1].use_fusion_storage()
    step(*pair)
    twins = COPIES[how](pair)
    assert step(*twins) == step(*pair)
    assert twins[1].fused_states_buffer.tolist() == pair[1].fused_states_buffer.tolist()


def test_resuming_looks_at_each_name_a_fixed_number_of_times(monkeypatch):
    net = nn.Sequential(*(nn.Linear(2, 2) for _ in range(20)))
    net(paddle.ones([1, 2])).sum().backward()
    first, second = (optimizer.Adam(parameters=net.parameters()[::order]) for order in (1, -1))
    first.step()
    looks, stem = [], _state._stem
    monkeypatch.setattr(_state, "_stem", lambda name: looks.append(name) or stem(name))
    second.set_state_dict(state := first.state_dict())
    second.step()
    assert len(state) <= len(looks) <= 2 * len(state)
