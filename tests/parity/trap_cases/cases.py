"""Places where Paddle and torch share a name but not a meaning.

Each case_* function is one trap; expected.json holds what Paddle 3.3.1 (CPU) returns.
"""

import numpy as np
import paddle
import paddle.nn as nn
import paddle.nn.functional as F


def T(x, dtype=None):
    x = np.array(x, dtype)
    return paddle.to_tensor(x.astype("float32") if dtype is None and x.dtype.kind == "f" else x)


def R(*shape, seed=0):
    return T(np.random.RandomState(seed).uniform(-1, 1, shape).round(2))


def A(*shape):
    return T(np.arange(np.prod(shape), dtype="float32").reshape(shape))


def leaf(x):
    x = T(x)
    x.stop_gradient = False
    return x


def grads(f, *values):
    xs = [leaf(v) for v in values]
    f(*xs).sum().backward()
    return [x.grad for x in xs]


def raises(f):
    try:
        f()
    except Exception as e:
        return next(c for c in type(e).__mro__ if c.__module__ == "builtins").__name__
    return "no error"


def fill(layer):
    for i, (_, p) in enumerate(sorted(layer.named_parameters())):
        p.set_value(R(*p.shape, seed=i + 1))
    return layer


def param(values=(1.0, -2.0, 3.0), **attr):
    init = nn.initializer.Assign(np.array(values, "float32"))
    return paddle.create_parameter(
        [len(values)], "float32", attr=paddle.ParamAttr(initializer=init, **attr)
    )


def descend(opt, p, scale=1.0, n=3):
    for _ in range(n):
        (p * p * scale).sum().backward()
        opt.step()
        opt.clear_grad()
    return p


def rates(scheduler, n=6):
    out = []
    for _ in range(n):
        out.append(float(scheduler.get_lr()))
        scheduler.step()
    return out


def case_batch_norm_momentum():
    """Paddle keeps momentum of the old running mean; torch would take momentum of the new batch."""
    bn = nn.BatchNorm1D(2, momentum=0.8)
    bn(A(4, 2))
    return bn._mean


def case_batch_norm_running_variance():
    """Paddle tracks the biased batch variance; torch would track the unbiased one."""
    bn = nn.BatchNorm1D(2, momentum=0.5)
    bn(A(3, 2))
    return bn._variance


def case_batch_norm_statistics_are_parameters():
    """Paddle lists _mean and _variance as frozen parameters; torch would have three buffers under
    other names.
    """
    bn = nn.BatchNorm2D(2)
    return list(bn.state_dict()), [p.stop_gradient for p in bn.parameters()]


def case_linear_weight_layout():
    """Paddle stores [in, out] and computes x @ W; torch stores [out, in] and computes x @ W.T."""
    return list(nn.Linear(2, 3).weight.shape), F.linear(A(1, 2), A(2, 2))


def case_embedding_padding_idx():
    """Paddle outputs zeros at padding_idx whatever the row holds; torch would output the row."""
    return F.embedding(T([0, 1, 2]), A(3, 2), padding_idx=1)


def case_dropout_downscale_in_infer():
    """Paddle's downscale_in_infer multiplies by 1 - p in eval; torch would return the input."""
    return F.dropout(A(2, 2), 0.25, training=False, mode="downscale_in_infer")


def case_hardsigmoid_slope():
    """Paddle's second argument is the slope; torch would read it as inplace and keep 1/6."""
    return F.hardsigmoid(T([-2.75, -1.0, 1.0, 2.75]), 0.2)


def case_softmax_default_axis():
    """Paddle normalises the last axis; torch would pick axis 0 of a 3-D input."""
    return F.softmax(R(2, 2, 3))


def case_smooth_l1_delta():
    """Paddle's smooth_l1_loss is the Huber loss; torch's would be smaller by the factor delta."""
    return F.smooth_l1_loss(T([0.5, 3.0]), T([0.0, 0.0]), reduction="none", delta=2.0)


def case_kl_div_negative_label():
    """Paddle gives 0 where the label is not positive; torch would give nan for a negative one."""
    return F.kl_div(T([[-1.0, -2.0, -3.0]]), T([[0.5, 0.0, -0.5]]), reduction="none")


def case_cross_entropy_class_axis():
    """Paddle takes classes on the last axis; torch would take axis 1."""
    return F.cross_entropy(R(2, 3, 3), T([[0, 1, 2], [2, 2, 0]]))


def case_cross_entropy_column_label():
    """Paddle accepts [N, 1] labels and keeps that shape; torch would raise."""
    return F.cross_entropy(R(2, 3), T([[0], [2]]), reduction="none")


def case_cross_entropy_soft_weight():
    """Paddle scales each sample by label . weight and divides by their sum; torch would weight each
    class and divide by N.
    """
    return F.cross_entropy(
        R(2, 3), T([[0.2, 0.3, 0.5], [0.9, 0.1, 0.0]]), weight=T([1.0, 2.0, 4.0]), soft_label=True
    )


def case_cross_entropy_all_ignored():
    """Paddle gives 0 when every label is ignored; torch would give nan."""
    return F.cross_entropy(R(2, 3), T([255, 255]), ignore_index=255)


def case_avg_pool_exclusive():
    """Paddle leaves padding out of the average; torch would count it."""
    return F.avg_pool2d(A(1, 1, 3, 3), 3, 2, 1)


def case_interpolate_align_mode():
    """Paddle's align_mode=1 samples at dst * scale; torch would use half-pixel centres."""
    return F.interpolate(A(1, 1, 2, 2), size=[3, 4], mode="bilinear", align_mode=1)


def case_pad_order():
    """Paddle reads a full-length pad list from the first axis; torch reads it from the last."""
    return F.pad(A(2, 2), [1, 0, 0, 2]), F.pad(A(1, 1, 2, 2), [1, 0, 0, 2])


def case_conv_same_with_stride():
    """Paddle's SAME works with a stride and pads more at the end; torch would raise."""
    return F.conv2d(A(1, 1, 4, 4), R(1, 1, 3, 3), stride=2, padding="SAME")


def case_conv_four_paddings():
    """Paddle reads four paddings as top, bottom, left, right; torch's F.pad would read left, right,
    top, bottom.
    """
    return F.conv2d(A(1, 1, 3, 3), R(1, 1, 2, 2), padding=[1, 0, 0, 2])


def case_grid_sample_align_corners():
    """Paddle defaults to align_corners=True; torch would default to False."""
    return F.grid_sample(A(1, 1, 3, 3), R(1, 2, 2, 2))


def case_one_hot_dtype():
    """Paddle returns float32; torch would return int64."""
    return F.one_hot(T([0, 2]), 3)


def case_split_count():
    """Paddle's integer is the number of pieces; torch would take it as the piece size."""
    return paddle.split(A(6), 2)


def case_split_minus_one():
    """Paddle infers a -1 section; torch would raise."""
    return paddle.split(A(6), [1, -1, 2])


def case_gather_rows():
    """Paddle's gather selects whole slices; torch's would pick single elements."""
    return paddle.gather(A(3, 2), T([[2], [0]]), axis=0)


def case_scatter_accumulate():
    """Paddle's overwrite=False zeroes the target rows before adding; torch's scatter_add would keep
    them.
    """
    return paddle.scatter(T([10.0, 20.0, 30.0]), T([1, 1]), T([1.0, 2.0]), overwrite=False)


def case_max_returns_values():
    """Paddle's max along an axis returns values only; torch would return (values, indices)."""
    return A(2, 3).max(1), paddle.min(A(2, 3), 0)


def case_sort_returns_values():
    """Paddle's sort returns values only; torch would return (values, indices)."""
    return paddle.sort(T([[3.0, 1.0, 2.0], [0.0, 5.0, 4.0]]))[1]


def case_median_even():
    """Paddle averages the two middle values; torch would return the lower."""
    return paddle.median(T([1.0, 2.0, 3.0, 10.0]))


def case_equal_is_elementwise():
    """Paddle's equal is elementwise; torch would return one Python bool."""
    return paddle.equal(T([1, 2]), T([1, 3]))


def case_transpose_permutation():
    """Paddle's transpose takes a whole permutation; torch would raise."""
    return paddle.transpose(A(1, 2, 3), [2, 0, 1])


def case_size_and_numel():
    """Paddle's size is an int and numel() a tensor; torch's would be a method and an int."""
    return A(2, 3).size + 0, A(2, 3).numel()


def case_shape_is_a_list():
    """Paddle's shape behaves as a list; torch's tuple would equal no list and not add to one."""
    s = A(2, 3).shape
    return s == [2, 3], raises(lambda: [1, *s]), isinstance(s, list)


def case_reshape_zero_copies_dim():
    """Paddle reads 0 as "keep this dimension"; torch would raise."""
    return A(2, 3, 2).reshape([0, -1])


def case_round_half():
    """Paddle 3.3.1 rounds halves to even, as torch would; 2.6.2 rounded them away from zero."""
    return paddle.round(T([0.5, 1.5, 2.5, -0.5]))


def case_maximum_tie_gradient():
    """Paddle 3.3.1 halves the gradient at a tie, as torch would; 2.6.2 gave it all to the second
    input.
    """
    return grads(paddle.maximum, [1.0, 2.0], [1.0, 3.0])


def case_max_tie_gradient():
    """Paddle 3.3.1 shares the gradient among tied maxima; torch's max(dim) would give it all to the
    first.
    """
    return grads(paddle.max, [3.0, 3.0, 1.0]), grads(
        lambda x: paddle.max(x, axis=1), [[3.0, 3.0, 1.0]]
    )


def case_clip_edge_gradient():
    """Paddle 3.3.1 passes the gradient on the bounds, as torch would; 2.6.2 gave 0 there."""
    return grads(lambda x: paddle.clip(x, 0.0, 1.0), [0.0, 0.5, 1.0])


def case_pow_zero_gradient():
    """Paddle 3.3.1 gives finite gradients for 0 ** 0 and abs(0), as torch would; 2.6.2 gave nan for
    the power.
    """
    return (
        grads(paddle.pow, [0.0, 0.0, 2.0], [0.0, 2.0, 0.0]),
        grads(lambda x: x**0, [0.0]),
        grads(paddle.abs, [0.0]),
    )


def case_integer_division():
    """Paddle 3.3.1 divides integers to float32 and floors // and %, as torch would; 2.6.2's
    divide() truncated.
    """
    a, b = T([7, -7]), T([2, 2])
    return a / b, a // b, a % b, paddle.divide(a, b), a / 2


def case_mixed_dtype_arithmetic():
    """Paddle promotes only between floats and raises TypeError otherwise; torch would promote them
    all.
    """
    return (
        raises(lambda: T([1.5]) + T([1])),
        raises(lambda: T([1], "int32") + T([1])),
        raises(lambda: T([1.5]) * T([True])),
        T([1.5]) + T([1.0], "float64"),
    )


def case_zero_d_promotion():
    """Paddle 3.3.1 lets a 0-D operand yield its dtype, as torch would; 2.6.2 widened to float64."""
    return T([1.5]) + T(1.0, "float64"), T([1.5]) * T(2), T([1], "int32") + T(1)


def case_integer_mean():
    """Paddle's mean of integers is a truncated integer; torch would raise."""
    return paddle.mean(T([1, 2]))


def case_full_default_dtype():
    """Paddle's full is float32 even for an integer fill; torch would give int64."""
    return paddle.full([2], 7)


def case_to_tensor_dtypes():
    """Paddle makes a list of numpy float64 values float32 but keeps a bare one float64; torch would
    keep all float64.
    """
    return (
        paddle.to_tensor([np.float64(1.5)]),
        paddle.to_tensor([np.ones(1)]),
        paddle.to_tensor(np.float64(1.5)),
    )


def case_to_tensor_stacks():
    """Paddle stacks a list of tensors and keeps their shapes; torch would flatten one-element
    tensors to scalars.
    """
    return paddle.to_tensor([T([1.0]), T([2.0])])


def case_bfloat16_numpy():
    """Paddle's numpy() gives the bfloat16 bits as uint16; torch would raise."""
    return T([1.0, -2.5]).astype("bfloat16").numpy()


def case_uint16_is_bfloat16():
    """Paddle reads a uint16 array as bfloat16 bits; torch would keep the integers."""
    return paddle.to_tensor(np.array([16256, 49184], "uint16")).astype("float32")


def case_numpy_is_a_copy():
    """Paddle's numpy() copies; torch's would share memory with the tensor."""
    x = A(3)
    x.numpy()[0] = 9
    return x


def case_numpy_with_gradient():
    """Paddle's numpy() works on a tensor that needs gradients; torch would raise."""
    return (leaf([1.0]) * 2).numpy()


def case_negative_step():
    """Paddle slices and assigns with negative steps; torch would raise."""
    x = A(2, 3)
    x[0, ::-1] = T([7.0, 8.0, 9.0])
    return x[::-1, 2:0:-1]


def case_reshape_non_contiguous():
    """Paddle's reshape shares memory when it can and copies otherwise; torch's view would raise on
    the transpose.
    """
    x = A(2, 3)
    y = x.t().reshape([6])
    y[0] = 9.0
    x.reshape([6])[1] = 8.0
    return x, y


def case_augmented_assignment():
    """Paddle's += binds a new tensor and leaves aliases alone; torch would edit in place."""
    x = A(2)
    alias = x
    x += 1
    return alias, x


def case_stop_gradient_non_leaf():
    """Paddle lets stop_gradient cut the graph at an intermediate; torch would raise."""
    x = leaf([1.0, 2.0])
    y = x * 3
    y.stop_gradient = True
    (y * x).sum().backward()
    return x.grad


def case_leaf_edit_in_place():
    """Paddle lets set_value edit a trainable leaf and refuses add_ with ValueError; torch would
    refuse copy_ and add_ with RuntimeError.
    """
    x = leaf([1.0, 2.0])
    x.set_value(T([3.0, 4.0]))
    return x.clone(), x.stop_gradient, raises(lambda: x.add_(T([1.0, 1.0])))


def case_backward_non_scalar():
    """Paddle seeds a non-scalar backward with ones; torch would raise."""
    x = leaf([1.0, 2.0])
    (x * x).backward()
    return x.grad


def case_clear_grad_keeps_zeros():
    """Paddle's clear_grad leaves zeros, so momentum still moves an unused parameter; torch would
    skip it.
    """
    p = param()
    opt = paddle.optimizer.Momentum(0.1, momentum=0.9, parameters=[p])
    descend(opt, p, n=1)
    opt.step()
    return p.grad, p


def case_adam_epsilon():
    """Paddle adds epsilon after the bias correction, as torch would; adding it before gives other
    numbers.
    """
    p = param()
    return descend(paddle.optimizer.Adam(0.1, epsilon=0.5, parameters=[p]), p)


def case_adam_state():
    """Paddle keeps NAME_moment1_0, _moment2_0 and beta powers one step ahead; torch would keep
    exp_avg, exp_avg_sq and step.
    """
    p = param()
    opt = paddle.optimizer.Adam(0.1, 0.5, 0.6, 0.01, [p])
    descend(opt, p)
    return sorted((k[len(p.name) :], v) for k, v in opt.state_dict().items())


def case_adamw_decay_filter():
    """Paddle skips the decay where apply_decay_param_fun(name) is false; torch would decay
    everything.
    """
    p = param()
    return descend(
        paddle.optimizer.AdamW(
            0.1, parameters=[p], weight_decay=0.5, apply_decay_param_fun=lambda name: name != p.name
        ),
        p,
    )


def case_momentum_default():
    """Paddle's Momentum defaults to 0.9; torch's SGD would default to 0."""
    p = param()
    return descend(paddle.optimizer.Momentum(0.1, parameters=[p]), p)


def case_rmsprop_formula():
    """Paddle uses rho 0.95 and epsilon inside the root; torch would use 0.99 and add it outside."""
    p = param()
    return descend(paddle.optimizer.RMSProp(0.1, parameters=[p]), p, scale=1e-3)


def case_adagrad_epsilon():
    """Paddle's epsilon defaults to 1e-6; torch's would be 1e-10."""
    p = param()
    return descend(paddle.optimizer.Adagrad(0.1, parameters=[p]), p, scale=1e-6)


def case_lamb_trust_ratio():
    """Paddle's Lamb scales the step by |p| / |update|; torch has no Lamb and AdamW would not scale
    it.
    """
    p = param()
    return descend(paddle.optimizer.Lamb(0.1, parameters=[p]), p)


def case_l1_regulariser():
    """Paddle's weight_decay=L1Decay adds coeff * sign(p); torch's would add coeff * p."""
    p = param()
    return descend(
        paddle.optimizer.SGD(0.1, parameters=[p], weight_decay=paddle.regularizer.L1Decay(0.5)), p
    )


def case_group_rate_is_a_factor():
    """Paddle multiplies a group's learning_rate by the global one; torch would replace it."""
    p = param()
    return descend(
        paddle.optimizer.SGD(0.1, parameters=[{"params": [p], "learning_rate": 0.25}]), p
    )


def case_global_norm_clip():
    """Paddle clips inside step() by clip / max(norm, clip); torch's clip_grad_norm_ would add 1e-6
    to the norm.
    """
    p = param()
    return descend(
        paddle.optimizer.SGD(1e5, parameters=[p], grad_clip=nn.ClipGradByGlobalNorm(1e-6)),
        p,
        scale=1e-6,
        n=1,
    )


def case_linear_warmup_restarts_inner():
    """Paddle starts the wrapped schedule at 0 after the warm-up; chained torch schedulers would run
    it from the start.
    """
    inner = paddle.optimizer.lr.StepDecay(0.4, step_size=2, gamma=0.5)
    return rates(paddle.optimizer.lr.LinearWarmup(inner, 2, 0.1, 0.4))


def case_polynomial_decay_floor():
    """Paddle decays to end_lr=1e-4; torch's PolynomialLR would decay to 0."""
    return rates(paddle.optimizer.lr.PolynomialDecay(0.1, 4))


def case_lstm_batch_first():
    """Paddle reads [batch, time, feature] with gates i, f, g, o; torch would read time first."""
    return fill(nn.LSTM(2, 2))(R(2, 2, 2))


def case_rnn_sequence_length():
    """Paddle zeroes outputs and freezes the state past sequence_length; torch would run over the
    padding.
    """
    return fill(nn.GRU(2, 2, direction="bidirect"))(R(2, 3, 2), sequence_length=T([3, 1]))


def case_lstm_state_dict_keys():
    """Paddle lists each LSTM weight under two keys; torch would list it once."""
    return list(nn.LSTM(2, 2).state_dict())


def case_attention_bool_mask():
    """Paddle attends where the mask is True; torch would block there."""
    return fill(nn.MultiHeadAttention(4, 2))(R(1, 2, 4), attn_mask=T([[True, False], [True, True]]))


def case_attention_projections():
    """Paddle has separate q, k, v and out projections; torch packs three into in_proj_weight."""
    return list(nn.MultiHeadAttention(4, 2).state_dict())


def case_linear_default_init():
    """Paddle draws Xavier-uniform weights and a zero bias; torch would draw both within 1 /
    sqrt(in).
    """
    m = nn.Linear(400, 200)
    return round(float(m.weight.abs().max()), 2), float(m.bias.abs().max())


def case_conv_default_init():
    """Paddle draws a normal with std sqrt(2 / fan_in); torch would draw a uniform with std sqrt(1 /
    (3 fan_in)).
    """
    w = nn.Conv2D(50, 400, 2).weight
    return round(float(w.std()), 2), bool(w.abs().max() > 0.3)


def case_kaiming_fan_in():
    """Paddle takes fan_in from axis 0 of a 2-D weight; torch would take axis 1."""
    w = paddle.create_parameter(
        [50, 800], "float32", default_initializer=nn.initializer.KaimingNormal()
    )
    return round(float(w.std()), 2)


def case_unique_parameter_names():
    """Paddle names parameters by class and creation order, and optimiser files use those names;
    torch has none.
    """
    with paddle.utils.unique_name.guard():
        net = nn.Sequential(nn.Linear(1, 1), nn.BatchNorm2D(1), nn.Conv2D(1, 1, 1), nn.Linear(1, 1))
    return [p.name for p in net.parameters()]


def case_set_state_dict_is_lenient():
    """Paddle warns, skips a wrong shape and reports missing and extra keys; torch would raise."""
    m = fill(nn.Linear(2, 2))
    return m.set_state_dict({"weight": A(3, 3), "bias": A(2), "extra": A(1)}), m.weight, m.bias


def case_zero_d_tensors():
    """Paddle reduces and indexes to 0-D, and paddle.shape gives an int64 tensor; torch's shape
    would be a tuple.
    """
    x = A(3).sum()
    return x, A(3)[1], paddle.argmax(A(3)), raises(lambda: x[0]), paddle.shape(x)


def case_error_types():
    """Paddle raises ValueError for a bad embedding id or reshape; torch would raise IndexError and
    RuntimeError.
    """
    return (
        F.embedding(T([1]), A(3, 2)),
        raises(lambda: F.embedding(T([3]), A(3, 2))),
        raises(lambda: A(3).reshape([2])),
    )
