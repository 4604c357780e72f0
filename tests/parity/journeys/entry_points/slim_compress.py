"""PaddleSlim 2.6 on a small CNN: count, prune, quantisation-aware training, and post-training
quantisation of an exported model.
"""

import _kit as kit
import numpy
import paddle
from _parts import attempt
from paddle import nn

numpy.product = numpy.prod  # removed in numpy 2
import paddleslim  # noqa: E402

x = kit.normal("x", 4, 3, 8, 8)
spec = [paddle.static.InputSpec([None, 3, 8, 8], name="x")]


def cnn():
    net = nn.Sequential(
        nn.Conv2D(3, 8, 3),
        nn.BatchNorm2D(8),
        nn.ReLU(),
        nn.Conv2D(8, 8, 3),
        nn.ReLU(),
        nn.AdaptiveAvgPool2D(1),
        nn.Flatten(),
        nn.Linear(8, 3),
    )
    kit.fill(net)
    return net


def prune():
    net = cnn()
    paddleslim.dygraph.L1NormFilterPruner(net, [1, 3, 8, 8]).prune_vars(
        {net[0].weight.name: 0.5}, 0
    )
    return [[list(p.shape) for p in net.parameters()], kit.sample(net(paddle.to_tensor(x)))]


def unstructured():
    net = cnn()
    pruner = paddleslim.UnstructuredPruner(net, mode="ratio", ratio=0.5)
    pruner.step()
    pruner.update_params()
    return float(pruner.total_sparse(net))


def qat():
    net, quanter = cnn(), paddleslim.QAT()
    quanter.quantize(net)
    result = kit.train(
        net,
        lambda: net(paddle.to_tensor(x)).square().mean(),
        paddle.optimizer.SGD(0.01, parameters=net.parameters()),
    )
    quanter.save_quantized_model(net, "qat/model", input_spec=spec)
    return result["loss"]


class Rows(paddle.io.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, i):
        return x[i]


def ptq():
    paddle.jit.save(cnn(), "float/model", spec)
    paddle.enable_static()
    paddleslim.quant.quant_post_static(
        paddle.static.Executor(paddle.CPUPlace()),
        "float",
        "int8",
        data_loader=paddle.io.DataLoader(
            Rows(),
            feed_list=[paddle.static.data("x", [-1, 3, 8, 8])],
            return_list=False,
            batch_size=2,
        ),
        model_filename="model.pdmodel",
        params_filename="model.pdiparams",
        batch_size=2,
        batch_nums=2,
        algo="abs_max",
    )
    return "saved"


attempt(
    flops=lambda: int(paddleslim.flops(cnn(), [1, 3, 8, 8])),
    prune=prune,
    unstructured=unstructured,
    qat=qat,
    ptq=ptq,
)
