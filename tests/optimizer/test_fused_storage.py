"""An optimiser's state in one buffer."""

import copy

import numpy as np

import paddleshim as paddle


def test_state_in_one_buffer_trains_as_before():
    layers = [layer := paddle.nn.Linear(2, 3), copy.deepcopy(layer)]
    plain, fused = (paddle.optimizer.AdamW(0.1, parameters=each.parameters()) for each in layers)
    fused.use_fusion_storage()
    assert fused.fused_states_buffer is None
    for _ in range(3):
        for layer, optimizer in zip(layers, (plain, fused), strict=True):
            layer(paddle.ones([1, 2])).square().sum().backward()
            optimizer.step()
            optimizer.clear_grad()
    np.testing.assert_array_equal(*(each.weight for each in layers))
    assert fused.fused_buffer_version == 1
    place = fused.fused_states_accumulators_meta["moment1"][layer.weight.name]
    held = fused.fused_states_buffer[place["start"] : place["end"]][:6].reshape(place["shape"])
    np.testing.assert_array_equal(held, plain._get_accumulator("moment1", layers[0].weight))
