"""The operators of training, by name. Each step works on copies, which `own` makes."""

from ops.table import expr, f32, positive, tensor

STATE = {"p": f32(2, 3), "g": f32(2, 3), "m": f32(2, 3), "v": positive(2, 3), "lr": tensor([0.1])}
POWERS = {"b1": tensor([0.81]), "b2": tensor([0.9])}
ADAM = "own(p), g, lr, own(m), own(v)"
ADAM_STATE = f"{ADAM}, None, own(b1), own(b2), None"
STEPS = [
    "sgd_(own(p), lr, g, None, False)[0]",
    "momentum_(own(p), g, own(m), lr, None, 0.9, True, 'l2_decay', 0.1, False, 1.0)[:2]",
    "momentum_(own(p), g, own(m), lr, None, 0.9, False, '', 0.1, False, 1.0)[:2]",
    "merged_momentum_([own(p), own(v)], [g, m], [own(m), own(g)], [lr], None, 0.9, False, "
    "['l2_decay', ''], [0.1, 0.2], False, 1.0)[:2]",
    f"adam_({ADAM_STATE}, None, 0.8, 0.9, 1e-3, False, 1000, False, False, False)",
    f"adam_({ADAM_STATE}, None, 0.8, 0.9, 1e-3, True, 1000, False, True, False)",
    f"adam_({ADAM_STATE}, lr < 1, 0.8, 0.9, 1e-3, False, 1000, False, False, False)",
    f"adam_({ADAM}, v + m, own(b1), own(b2), None, None, 0.8, 0.9, 1e-3, "
    "False, 9, False, False, True)",
    f"adamw_({ADAM_STATE}, None, 0.8, 0.9, 1e-3, 1.0, 0.2, True, False, 9, False, False, False)",
    f"adamw_({ADAM_STATE}, None, 0.8, 0.9, 1e-3, 1.0, 0.2, False, False, 9, False, False, False)",
    "merged_adam_([own(p)], [g], [lr], [own(m)], [own(v)], None, [own(b1)], [own(b2)], None, "
    "0.8, 0.9, 1e-3, False, False, False)",
    f"adamax_({ADAM}, b1, None, 0.8, 0.9, 1e-3, False)",
    f"lamb_({ADAM}, own(b1), own(b2), None, None, 0.1, 0.8, 0.9, 1e-3, False, False)",
    "nadam_(own(p), g, lr, v / 4, v / 5, v / 6, own(m), own(v), None, 0.8, 0.9, 1e-3, 0.1, False)",
    "radam_(own(p), g, lr, *[v * 0 + n for n in (0.2, 0.3, 4)], own(m), own(v), None, "
    "0.8, 0.9, 1e-3, False)",
    "adagrad_(own(p), g, own(v), lr, None, 1e-3, False)",
    "decayed_adagrad(p, g, v, lr, 0.8, 1e-3)",
    "adadelta_(own(p), g, own(v), m * m, lr, None, 0.8, 1e-3, False)",
    "rmsprop_(own(p), v + 5, g, own(m), lr, m / 2, None, 1e-3, 0.8, 0.5, True, False)",
    "rmsprop_(own(p), own(v), g, own(m), lr, m / 2, None, 1e-3, 0.8, 0.5, False, False)",
    "ftrl(p, v, m, g, lr, 0.1, 0.2, -0.5)",
    "asgd_(own(p), g, lr, own(m), own(v), lr * 30, None, False)",
    "rprop_(own(p), g, own(m), v / 9, None, paddle.concat([lr / 9, lr * 2]), "
    "paddle.concat([b1, b2 + 1]), False)",
    "dpsgd(p, g, lr, 0.5, 4.0, 0.0, 1)",
    "check_finite_and_unscale_([own(g), own(m)], lr)",
    "check_finite_and_unscale_([own(g), m / 0], lr)[1]",
    *(
        f"update_loss_scaling_([own(g)], {overflow}, lr * 80, (b1 * 2).astype('int32'), "
        f"(b2 * 2).astype('int32'), 2, 2, 3.0, 0.5, {stop})"
        for overflow, stop in [("lr < 1", False), ("lr > 1", False), ("lr < 1", True)]
    ),
    *(
        "average_accumulates_(p, own(g), own(m), own(v), "
        f"*[(b1 * n).astype('int64') for n in (3, 4, 9)], 0.5, {longest}, 2)"
        for longest in (3, 9)
    ),
]
ROWS = [
    expr(
        f"paddle._C_ops.{step}",
        **{name: x.constant() for name, x in (STATE | POWERS).items() if name in step},
    ).without("gradient", "sharing", "unknown", "vmap", because="it steps state of a fixed size")
    for step in STEPS
]
