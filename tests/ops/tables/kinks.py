"""Gradients at ties, bounds and zeros, where torch's own choice can change with its release."""

from ops.table import call, expr, tensor

NAN = float("nan")
STEPS = tensor([-6.0, -3.0, -1.0, -0.5, 0.0, 0.5, 1.0, 3.0, 6.0])
TIED = tensor([[1.0, 3.0, 3.0, 1.0], [0.0, 0.0, 0.0, 0.0], [-2.0, 2.0, 0.0, 2.0]])
IMAGE = tensor([[TIED.values]])
ZEROS, ONES = tensor([0.0] * 9).constant(), tensor([1.0] * 9).constant()
ORIGIN = tensor([[0.0] * 4] * 3).constant()
EDGES = tensor([[[[-1.0, -1.0], [1.0, 1.0], [0.1, 0.2], [-0.75, 0.5], [0.75, 0.1], [1.4, -1.2]]]])

ACTIVATIONS = "relu relu6 hardtanh hardswish hardshrink softshrink thresholded_relu leaky_relu selu"
INFINITY = float("inf")
#: Long enough that torch takes some elements with vector instructions, and the rest one by one.
HOLED = tensor([NAN, 0.25, -2.0, 7.0, NAN] * 7)
AT_NAN = """relu6 hardtanh hardswish hardsigmoid hardshrink softshrink thresholded_relu
    leaky_relu elu celu selu"""
BESIDE_HOLED = tensor([1.0, NAN, 0.0, 0.0, NAN] * 7)

ROWS = [
    *(call(f"F.{name}", STEPS) for name in ACTIVATIONS.split()),
    call("F.hardsigmoid", STEPS, 0.5, 0.5),
    call("F.elu", STEPS, 2.0),
    call("F.prelu", STEPS, tensor([0.2])),
    call("abs", STEPS),
    call("i0e", STEPS),
    call("copysign", STEPS, ONES),
    *(call("clip", STEPS, *ends) for ends in [(0.0, 1.0), (0.0, None), (None, 0.0), (1.0, 1.0)]),
    call("clip", tensor([NAN, 0.0, INFINITY]), 0.0, 1.0),
    call("logit", tensor([0.1, 0.25, 0.5, 0.75]), 0.25),
    *(
        call(name, tensor([[0.0, 1.0], [1.0, 0.0]]), tensor([0.0, 1.0]))
        for name in ("maximum", "minimum", "fmax", "fmin", "heaviside")
    ),
    *(
        call(name, tensor([NAN, 2.0, NAN, INFINITY]), tensor([1.0, NAN, NAN, INFINITY]))
        for name in ("fmax", "fmin")
    ),
    *(
        row.without("gpu", because="a GPU keeps torch's gradient at NaN")
        for row in [
            *(call(f"F.{name}", HOLED) for name in AT_NAN.split()),
            *(call(name, HOLED, BESIDE_HOLED) for name in ("maximum", "minimum")),
            call("F.rrelu", HOLED, training=False),
            call("abs", HOLED),
            call("logit", HOLED, 0.1),
            call("linalg.vector_norm", HOLED, 1.0),
            *(
                expr(f"F.{name}(x, paddle.zeros_like(x), 'none')", x=HOLED)
                for name in ("l1_loss", "smooth_l1_loss")
            ),
            expr("F.maxout(x.reshape([1, 4, 1, 1]), 2)", x=tensor([1.0, NAN, 3.0, 0.0])),
        ]
    ),
    *(call(name, TIED, 1) for name in ("max", "min", "amax", "amin", "cummax", "cummin")),
    *(call("linalg.vector_norm", TIED, p, 1) for p in (1.0, 2.0, 3.0, INFINITY, -INFINITY)),
    *(call("dist", TIED, ORIGIN, p) for p in (1.0, INFINITY)),
    call("cdist", TIED, ORIGIN, INFINITY),
    call("pdist", TIED, INFINITY),
    call("F.pairwise_distance", TIED, ORIGIN, INFINITY, 0.0),
    call("F.normalize", tensor([[1.0, 3.0, -3.0]]), INFINITY),
    call("renorm", TIED, 1.0, 0, 8.0),
    call("F.max_pool2d", IMAGE, 2, 1),
    call("F.adaptive_max_pool2d", IMAGE, 2),
    expr("F.maxout(x.reshape([3, 4, 1, 1]), 2)", x=TIED),
    *(
        call("F.grid_sample", IMAGE, EDGES, padding_mode=padding, align_corners=aligned).without(
            "gpu", because="on a GPU, a point on the edge gets no gradient"
        )
        for padding in ("zeros", "border", "reflection")
        for aligned in (True, False)
    ),
    call("F.l1_loss", STEPS, ZEROS),
    call("F.smooth_l1_loss", STEPS, ZEROS),
    call("F.margin_ranking_loss", STEPS, ZEROS, ONES),
    call("F.hinge_embedding_loss", STEPS, tensor([-1.0] * 9).constant()),
    call("F.cosine_embedding_loss", tensor([[0.0, 1.0]]), tensor([[1.0, 0.0]]), tensor([-1])),
    call("F.multi_margin_loss", TIED, tensor([1, 0, 1]), margin=2.0),
    expr("F.multi_label_margin_loss(x / 2, y)", x=TIED, y=tensor([[1, -1, 0, 0]] * 3)),
    call("F.triplet_margin_loss", *(tensor([[at]]) for at in (0.0, 1.0, -2.0)), epsilon=0.0),
]
