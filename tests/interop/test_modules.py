"""Tensors, layers and modules pass between paddleshim and torch."""

import copy

import numpy as np
import pytest
import torch

import paddleshim as paddle
from paddleshim import nn
from paddleshim.static import InputSpec


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1D(6), nn.ReLU())
        self.head = nn.Linear(3, 2)

    def forward(self, x, scale=1):
        return self.head(self.body(x).reshape([x.shape[0], 2, -1])) * scale


def rows(count=5):
    return paddle.to_torch(paddle.randn([count, 4]))


def test_tensors_share_memory_and_gradients():
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    there = paddle.to_torch({"x": [x * 2, "text"]})["x"]
    paddle.from_torch(there[0].square()).sum().backward()
    assert x.grad.tolist() == [8, 16] and there[1] == "text"
    assert paddle.to_torch(x).data_ptr() == x.data_ptr()
    with pytest.raises(TypeError, match="ndarray"):
        paddle.from_torch(np.ones(2))


def test_a_torch_optimiser_trains_the_layer():
    net, x = Net(), rows()
    twin, module = copy.deepcopy(net), paddle.to_torch(net)
    assert list(module.state_dict()) == list(net.state_dict())
    module(x, scale=2).square().sum().backward()
    torch.optim.SGD(module.parameters(), 0.1).step()
    twin(paddle.from_torch(x), 2).square().sum().backward()
    paddle.optimizer.SGD(0.1, twin.parameters()).step()
    for name, expected in twin.state_dict().items():
        np.testing.assert_allclose(net.state_dict()[name], expected, atol=1e-6)
    assert paddle.from_torch(module) is net
    assert not module.eval().body.training and not net.body[1].training


def test_functional_call_and_copies_use_their_own_parameters():
    module, x = paddle.to_torch(Net()).eval(), rows()
    before, twin = module(x), copy.deepcopy(module)
    doubled = {name: 2 * tensor.detach() for name, tensor in module.named_parameters()}
    twin.load_state_dict(doubled)
    torch.testing.assert_close(torch.func.functional_call(module, doubled, x), twin(x))
    assert not torch.allclose(twin(x), before) and torch.equal(module(x), before)
    found = torch.func.grad(lambda p: torch.func.functional_call(module, p, x).sum())(doubled)
    twin(x).sum().backward()
    torch.testing.assert_close(found["head.weight"], twin.head.weight.grad)
    assert twin.double()(x.double()).dtype is torch.float64


class Counter(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", paddle.zeros([]))

    def forward(self, x):
        self.total = self.total + x.sum()
        return self.total


def test_a_buffer_that_forward_replaces_reaches_the_module():
    module, x = paddle.to_torch(Counter()), paddle.to_torch(paddle.ones([2]))
    assert [module(x).item(), module(x).item(), module.total.item()] == [2, 4, 4]


def test_compile_keeps_gradients_and_running_statistics():
    module, x = paddle.to_torch(Net()), rows()
    twin = copy.deepcopy(module)
    for run in (torch.compile(module, backend="aot_eager"), twin):
        for _ in range(2):
            run(x).square().sum().backward()
    torch.testing.assert_close(module.state_dict(), twin.state_dict())
    torch.testing.assert_close(module.head.weight.grad, twin.head.weight.grad)


@pytest.mark.parametrize("loaded", [False, True])
def test_export_keeps_parameters_and_a_dynamic_batch(loaded, tmp_path):
    net = Net().eval()
    if loaded:
        paddle.jit.save(net, tmp_path / "m", [InputSpec([None, 4])])
        net = paddle.jit.load(tmp_path / "m")
    module, x = paddle.to_torch(net), rows(7)
    batch = torch.export.ShapesCollection()
    batch[example := rows()] = {0: torch.export.Dim.DYNAMIC}
    exported = torch.export.export(module, (example,), dynamic_shapes=batch)
    assert not exported.constants
    torch.testing.assert_close(exported.module()(x), module(x))
    np.testing.assert_allclose(net(paddle.from_torch(x)), module(x).detach().cpu())


class Mixed(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 3)
        inner = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.BatchNorm1d(3))
        self.second = paddle.from_torch(inner.to(paddle.to_torch(self.first.weight).device))

    def forward(self, x):
        return self.second(self.first(x)).tanh()


def test_a_module_inside_a_layer_is_trained_saved_and_frozen(tmp_path):
    net, x = Mixed(), paddle.from_torch(rows())
    inner = paddle.to_torch(net.second)
    before = inner[0].weight.detach().clone()
    net.second.get_parameter("0.bias").stop_gradient = True
    net(x)[:, 0].exp().sum().backward()
    paddle.optimizer.Adam(0.1, parameters=net.parameters()).step()
    assert not torch.equal(inner[0].weight, before) and inner[0].bias.grad is None
    assert net.first.weight.grad is not None and inner[1].num_batches_tracked == 1
    paddle.save(net.state_dict(), tmp_path / "w.pdparams")
    other = Mixed()
    other.set_state_dict(paddle.load(tmp_path / "w.pdparams"))
    assert other.eval()(x).equal_all(net.eval()(x)) and not inner[1].training


def test_a_module_inside_a_layer_is_recorded_and_goes_back_to_torch():
    net, x = Mixed(), rows()
    program = paddle.jit.to_static(net.forward, [InputSpec([None, 4], name="x")]).concrete_program
    feed = {"x": paddle.from_torch(x)}
    (got,) = paddle.static.Executor().run(program.main_program, feed, program.outputs)
    np.testing.assert_allclose(got, net.eval()(feed["x"]), atol=1e-6)
    module = paddle.to_torch(net)
    zeros = {"second.1.weight": x.new_zeros(3)}
    assert not torch.func.functional_call(module, zeros, x).any() and module(x).any()
