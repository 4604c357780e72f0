"""Models to export, for either implementation. Each case is a function that saves one.

It takes `paddle` and a path prefix, and returns the feed and the outputs to expect.
"""

import runpy
from functools import partial

import numpy as np
from ops import table
from static import saved_models

IMAGES = np.random.default_rng(0).normal(size=[3, 4, 6, 6]).astype("float32")


def _program(function, arrays, unknown, paddle, prefix):
    static, executor = paddle.static, paddle.static.Executor(paddle.CPUPlace())
    feed = {f"x{at}": array for at, array in enumerate(arrays)}
    shapes = [list(array.shape) for array in arrays]
    if unknown:
        shapes[0][0] = -1
    paddle.enable_static()
    try:
        with static.program_guard(static.Program(), static.Program()):
            inputs = [static.data(n, s, feed[n].dtype) for n, s in zip(feed, shapes, strict=True)]
            outputs = function(paddle, inputs)
            executor.run(static.default_startup_program())
            static.save_inference_model(prefix, inputs, outputs, executor)
            if paddle.__name__ == "paddle":  # its clones have values of their own
                program, _, outputs = static.load_inference_model(prefix, executor)
            else:
                program = static.normalize_program(None, inputs, outputs)
            return feed, executor.run(program, {n: a.copy() for n, a in feed.items()}, outputs)
    finally:
        paddle.disable_static()


def _layer(make, specs, arrays, paddle, prefix):
    layer = make(paddle)
    if isinstance(layer, paddle.nn.Layer):
        layer.eval()
    outputs = paddle.utils.flatten(layer(*map(paddle.to_tensor, arrays)))
    paddle.jit.save(layer, prefix, [paddle.static.InputSpec(s, d, n) for n, s, d in specs])
    feed = {name: array for (name, _, _), array in zip(specs, arrays, strict=True)}
    return feed, [np.asarray(output) for output in outputs]


def operators(paddle):
    """Each row of the operator tables."""
    for name in table.names():
        for row in table.load(name):
            if "static" not in row.excused and name != "c_ops":
                first = next(iter(row.inputs()), None)
                free = first and first.shape and first.values is None
                unknown = free and "unknown" not in row.excused
                yield f"{name}:{row.id}", partial(_program, row.run, row.arrays(), unknown)


def programs(paddle):
    """The small networks that the tests save and load."""
    for name, model in saved_models.models(paddle).items():
        yield name, partial(_program, lambda _, inputs, f=model: f(*inputs), [IMAGES], True)


def flows(paddle):
    """Python's branches and loops on tensors, at inputs that take different paths."""
    from jit.flows import FLOWS

    specs, random = [("x", [None, 3], "float32")], np.random.default_rng(0)
    for name, function in FLOWS.items():
        for rows, shift in [(1, 2), (3, -2), (4, 0)]:
            x = (random.normal(size=[rows, 3]) + shift).astype("float32")
            yield f"{name}:{rows}", partial(_layer, lambda _, f=function: f, specs, [x])


def _decoder(paddle):
    class Decoder(paddle.nn.Layer):
        """A loop over a cell, with lists, an assignment, a branch and a break."""

        def __init__(self):
            super().__init__()
            self.cell, self.words = paddle.nn.GRUCell(6, 5), paddle.nn.Embedding(7, 6)
            self.encoder, self.head = paddle.nn.RNN(self.cell), paddle.nn.Linear(5, 7)

        def forward(self, x):
            encoded, state = self.encoder(x)
            batch, steps = paddle.shape(x)[0], []
            token, seen = paddle.zeros([batch], "int64"), paddle.zeros([batch, 9, 7])
            for time in range(paddle.shape(x)[1]):
                _, state = self.cell(self.words(token), state)
                scores = self.head(state)
                token, seen[:, time] = scores.argmax(1), scores
                steps.append(scores)
                if scores.sum() > 0:
                    state = state * 0.5
                if time > 3:
                    break
            return encoded, paddle.stack(steps), seen

    return Decoder()


def _beam_search(paddle):
    nn = paddle.nn
    parts = nn.GRUCell(6, 6), nn.Embedding(9, 6), nn.Linear(6, 9)

    class Search(nn.LayerList):
        def forward(self, x):
            decoder = nn.BeamSearchDecoder(self[0], 0, 1, 3, self[1], self[2])
            return nn.dynamic_decode(decoder, x, max_step_num=5)[0]

    return Search(parts)


def decoders(paddle):
    """Networks that generate sequences."""
    x = IMAGES[:2, 0]
    yield "greedy", partial(_layer, _decoder, [("x", [None, None, 6], "float32")], [x])
    yield "beam", partial(_layer, _beam_search, [("x", [None, 6], "float32")], [x[:, 0]])


def _appended(operator, slots, outputs, attributes, paddle, inputs):
    block = paddle.static.default_main_program().global_block()
    results = {slot: block.create_var(dtype="float32") for slot in outputs.split()}
    given = dict(zip(slots, inputs, strict=True))
    block.append_op(type=operator, inputs=given, outputs=results, attrs=attributes)
    return list(results.values())[:1]


def by_name(paddle):
    """Operators that no function of today records. Paddle 2 can still append them."""
    x, channels, one = IMAGES, np.float32([0.5, 1, 2, 3]), np.float32([1.5])
    boxes = np.float32([[[0, 0, 4, 4], [0, 1, 4, 5], [5, 5, 9, 9]]])
    limits = {"score_threshold": 0.1, "nms_top_k": 9, "keep_top_k": 9, "background_label": -1}
    linear = {"X": x, "Scale": channels, "ZeroPoint": channels * 0}
    calls = [
        ("mul", {"X": x, "Y": x[:2].reshape(36, 2, 4)}, "Out", {"x_num_col_dims": 2}),
        ("matmul", {"X": x, "Y": x}, "Out", {"transpose_Y": True, "alpha": 0.5}),
        (
            "fc",
            {"Input": x, "W": x[0].reshape(36, 4), "Bias": channels},
            "Out",
            {"in_num_col_dims": 2, "activation_type": "relu"},
        ),
        ("elementwise_add", {"X": x, "Y": channels}, "Out", {"axis": 1}),
        ("elementwise_div", {"X": np.int64([7, -7]), "Y": np.int64([2, 2])}, "Out", {}),
        ("flatten2", {"X": x}, "Out XShape", {"axis": 2}),
        ("expand", {"X": x}, "Out", {"expand_times": [1, 2, 1, 1]}),
        (
            "affine_channel",
            {"X": x, "Scale": channels, "Bias": channels},
            "Out",
            {"data_layout": "NCHW"},
        ),
        ("shuffle_channel", {"X": x}, "Out", {"group": 2}),
        ("norm", {"X": x}, "Out Norm", {"axis": 1, "epsilon": 0.1}),
        ("lrn", {"X": x}, "Out MidOut", {"n": 3, "alpha": 0.5}),
        ("reverse", {"X": x}, "Out", {"axis": [1]}),
        ("top_k", {"X": x}, "Out Indices", {"k": 2}),
        ("squared_l2_norm", {"X": x}, "Out", {}),
        ("fill_zeros_like", {"X": x}, "Out", {}),
        ("lookup_table", {"Ids": np.int64([[2], [0]]), "W": x[0, 0]}, "Out", {}),
        (
            "nearest_interp",
            {"X": x},
            "Out",
            {"scale": 1.7, "interp_method": "nearest", "align_corners": False},
        ),
        ("bilinear_interp", {"X": x}, "Out", {"out_h": 9, "out_w": 4, "align_corners": False}),
        (
            "multiclass_nms3",
            {"BBoxes": boxes, "Scores": np.float32([[[0.9, 0.8, 0.7]]])},
            "NmsRoisNum Out Index",
            limits,
        ),
        ("quantize_linear", linear, "Y", {"quant_axis": 1}),
        ("quantize_linear", linear, "Y", {"quant_axis": 1, "bit_length": 4, "round_type": 1}),
        ("dequantize_linear", linear, "Y", {"quant_axis": 1}),
        ("fake_quantize_dequantize_abs_max", {"X": x}, "Out OutScale", {"bit_length": 4}),
        (
            "fake_channel_wise_quantize_dequantize_abs_max",
            {"X": x},
            "Out OutScale",
            {"bit_length": 4, "quant_axis": 1},
        ),
        (
            "fake_quantize_dequantize_moving_average_abs_max",
            {"X": x, "InScale": one},
            "Out OutScale",
            {"bit_length": 4, "is_test": True},
        ),
    ]
    for at, (operator, inputs, outputs, attributes) in enumerate(calls):
        function = partial(_appended, operator, inputs, outputs, attributes)
        yield f"{operator}:{at}", partial(_program, function, list(inputs.values()), False)


def _with_signal(make, size, paddle):
    """Fresh statistics let the signal die out, and every output would then agree."""
    model = make(num_classes=7)
    for layer in model.sublayers():
        if hasattr(layer, "_momentum"):
            layer._momentum = 0.0
    with paddle.no_grad():
        model(paddle.randn([4, *size]))
    return model


def vision(paddle):
    """Every model of `paddle.vision.models`."""
    models = paddle.vision.models
    sizes = {"LeNet": [1, 28, 28], "alexnet": [3, 224, 224], "googlenet": [3, 224, 224]}
    sizes["inception_v3"] = [3, 107, 107]
    for name in ["LeNet", *sorted(set(filter(str.islower, models.__all__)) - {"make_layers"})]:
        size = sizes.get(name, [3, 64, 64])
        x = np.random.default_rng(0).normal(size=[2, *size]).astype("float32")
        make = partial(_with_signal, getattr(models, name), size)
        yield name, partial(_layer, make, [("x", [None, *size], "float32")], [x])


def scripted(path):
    """The `MODELS` of a script: by name, a class, its (name, shape, dtype) inputs, and feeds."""
    for name, (make, specs, feeds) in runpy.run_path(path)["MODELS"].items():
        for at, arrays in enumerate(feeds):
            yield f"{name}:{at}", partial(_layer, lambda _, make=make: make(), specs, arrays)


GROUPS = {
    group.__name__: group for group in (programs, flows, decoders, vision, operators, by_name)
}
