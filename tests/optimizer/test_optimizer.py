"""What all optimisers share: gradients, state, learning rates, subclasses and bad input."""

import numpy as np
import pytest
import torch
from optimizer import scenarios

import paddleshim as paddle
from paddleshim import nn
from paddleshim.nn.clip import set_gradient_clip
from paddleshim.optimizer import LBFGS, SGD, Adam, AdamW, Momentum, Optimizer, Rprop, lr


def parameter(values=(1.0, -2.0), dtype="float32"):
    start = nn.initializer.Assign(np.array(values))
    return paddle.create_parameter(list(np.shape(values)), dtype, default_initializer=start)


def step(optimizer, param, grad=(1.0, 2.0)):
    (param * paddle.to_tensor(grad).astype(param.dtype)).sum().backward()
    optimizer.step()
    optimizer.clear_grad()
    return param.astype("float64").numpy()


def test_cleared_gradients_are_zeros_so_momentum_carries_on():
    p = parameter()
    optimizer = Momentum(0.1, 0.5, [p])
    step(optimizer, p)
    np.testing.assert_array_equal(p.grad, [0, 0])
    optimizer.step()
    np.testing.assert_allclose(p, [0.85, -2.3])
    optimizer.clear_grad(set_to_zero=False)
    optimizer.step()
    assert p.grad is None
    np.testing.assert_allclose(p, [0.85, -2.3])


def test_a_parameter_that_joins_late_has_its_own_bias_correction():
    early, late = parameter(), parameter()
    optimizer = Adam(0.1, parameters=[early, late])
    step(optimizer, early)
    np.testing.assert_allclose(step(optimizer, late), [0.9, -2.1], rtol=1e-6)


def test_frozen_parameters_stay():
    p = parameter()
    p.sum().backward()
    p.trainable = False
    SGD(0.1, [p]).step()
    np.testing.assert_array_equal(p, [1, -2])


@pytest.mark.parametrize("text", scenarios.RUNS)
def test_a_step_changes_no_gradient_but_for_the_global_clip(text):
    optimizer, params = scenarios.build(paddle, text)
    (params[0] + params[1]).sum().backward()
    optimizer.step()
    clipped = "GlobalNorm" in text
    assert (params[1].grad.numpy() == 2).all() != clipped


def test_a_step_may_come_between_forward_and_backward():
    p = parameter()
    pending = (p * p).sum()
    step(Adam(0.5, parameters=[p]), p)
    pending.backward()
    np.testing.assert_allclose(p.grad, [1, -5], rtol=1e-6)


@pytest.mark.parametrize("kind", [Adam, Momentum])
def test_strided_parameters_and_gradients(kind):
    values = np.arange(6, dtype="float32").reshape(2, 3)
    plain, strided = parameter(values), parameter(values)
    strided.data = paddle.to_tensor(values.T.copy()).transpose([1, 0])
    grad = paddle.to_tensor([[1.0, -1.0], [-2.0, 2.0], [3.0, 4.0]]).transpose([1, 0])
    kind(0.1, parameters=[plain]).apply_gradients([(plain, paddle.to_tensor(grad.tolist()))])
    kind(0.1, parameters=[strided]).apply_gradients([(strided, grad)])
    np.testing.assert_array_equal(plain, strided)


def test_a_resized_parameter_is_refused():
    p = parameter()
    optimizer = Adam(0.1, parameters=[p])
    step(optimizer, p)
    p.clear_gradient(False)
    p.data = paddle.ones([5])
    with pytest.raises(ValueError, match="differs in size"):
        step(optimizer, p, [1.0] * 5)


def test_attributes_changed_between_steps_take_effect():
    p = parameter()
    optimizer = SGD(0.1, [p])
    step(optimizer, p)
    optimizer.set_lr(1)
    p.optimize_attr["learning_rate"] = 0.5
    np.testing.assert_allclose(step(optimizer, p), [0.4, -3.2], rtol=1e-6)


def test_plain_tensors_and_mixed_dtypes():
    x, p = paddle.to_tensor([1.0, -2.0], stop_gradient=False), parameter(dtype="float64")
    (x.sum() + p.sum()).backward()
    Adam(0.1, parameters=[x, p], grad_clip=nn.ClipGradByGlobalNorm(1.0)).step()
    np.testing.assert_allclose([x.grad, p.grad], 0.5)
    np.testing.assert_allclose([x, p], [[0.9, -2.1]] * 2, rtol=1e-6)


def test_rescale_grad_comes_before_the_decay():
    p = parameter()
    optimizer = Momentum(1.0, parameters=[p], weight_decay=0.1, rescale_grad=0.5)
    np.testing.assert_allclose(step(optimizer, p), [0.4, -2.8], rtol=1e-6)


def test_lr_ratio_scales_the_step_and_the_decay():
    p = parameter()
    optimizer = AdamW(0.2, parameters=[p], weight_decay=1.0, lr_ratio=lambda _: 0.5)
    np.testing.assert_allclose(step(optimizer, p), [0.8, -1.9], rtol=1e-6)


@pytest.mark.parametrize("kind", [SGD, Momentum, Adam, AdamW])
def test_master_weights_add_up_steps_too_small_for_half_precision(kind):
    half, single = parameter(dtype="bfloat16"), parameter()
    optimizer = kind(1e-3, parameters=[half], multi_precision=True)
    reference = kind(1e-3, parameters=[single])
    for _ in range(6):
        step(optimizer, half)
        step(reference, single)
    state = optimizer.state_dict()
    np.testing.assert_array_equal(state["master_weights"][half.name], single)
    assert half.astype("float32").tolist() == single.astype("bfloat16").astype("float32").tolist()

    resumed = kind(1e-3, parameters=[half], multi_precision=True)
    resumed.set_state_dict(state)
    step(resumed, half)
    np.testing.assert_array_equal(resumed._master_weights[half.name], step(reference, single))


def test_half_precision_without_master_weights_keeps_float32_moments():
    p = parameter(dtype="float16")
    optimizer = Adam(0.25, parameters=[p])
    np.testing.assert_array_equal(step(optimizer, p), [0.75, -2.25])
    assert optimizer.state_dict()[f"{p.name}_moment2_0"].dtype == paddle.float32


def test_state_loads_from_arrays_after_a_step_and_names_what_is_missing():
    p = parameter()
    optimizer = Momentum(1.0, 0.5, [p])
    step(optimizer, p)
    optimizer.set_state_dict({f"{p.name}_velocity_0": np.array([2, 4], "float32")})
    np.testing.assert_allclose(step(optimizer, p), [-2, -8])
    with pytest.raises(AssertionError, match=f"no entry {p.name}_velocity_0"):
        optimizer.set_state_dict({"other_velocity_0": np.zeros(2, "float32")})


def test_a_subclass_written_for_paddle():
    class Summed(Optimizer):
        def _create_accumulators(self, block, parameters):
            for p in parameters:
                self._add_accumulator("sum", p, fill_value=1.0)

        def _append_optimize_op(self, block, param_and_grad):
            p, grad = param_and_grad
            total = self._get_accumulator("sum", p).add_(grad)
            p.subtract_(total * self._create_param_lr(param_and_grad))

    p = parameter()
    np.testing.assert_allclose(step(Summed(0.5, [p]), p), [0, -3.5])


def test_a_subclass_may_adjust_a_parameter_around_its_update():
    class Halved(AdamW):
        def _append_optimize_op(self, block, param_and_grad):
            param_and_grad[0].optimize_attr["learning_rate"] = 0.5
            super()._append_optimize_op(block, param_and_grad)

    p = parameter()
    optimizer = Halved(0.2, parameters=[p], weight_decay=0.0)
    np.testing.assert_allclose(step(optimizer, p), [0.9, -2.1], rtol=1e-6)


def test_a_custom_regularizer():
    class Cubic(paddle.regularizer.WeightDecayRegularizer):
        def __call__(self, param, grad, block):
            return param**3

    p = parameter()
    np.testing.assert_allclose(step(SGD(1.0, [p], Cubic()), p), [-1, 4])


def test_eager_minimize_returns_the_pairs():
    p = parameter()
    loss = p.sum()
    loss.backward()
    _, [(param, grad)] = SGD(0.5, [p]).minimize(loss)
    assert (param is p, grad.tolist(), p.tolist()) == (True, [1, 1], [0.5, -2.5])


def test_lbfgs_resumes_from_a_checkpoint():
    def descend(optimizer, p):
        def closure():
            optimizer.clear_grad()
            loss = (p**4).sum()
            loss.backward()
            return loss

        optimizer.step(closure)

    p = parameter()
    first = LBFGS(max_iter=3, parameters=[p])
    descend(first, p)
    q = parameter(p.tolist())
    second = LBFGS(max_iter=3, parameters=[q])
    second.set_state_dict(first.state_dict())
    descend(first, p)
    descend(second, q)
    np.testing.assert_array_equal(p, q)


def test_the_global_norm_of_float16_gradients_does_not_overflow():
    p = parameter(dtype="float16")
    optimizer = SGD(1.0, [p], grad_clip=nn.ClipGradByGlobalNorm(5.0))
    np.testing.assert_allclose(step(optimizer, p, [45000.0, 60000.0]), [-2, -6], rtol=2e-3)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda ps: SGD(0.1), AttributeError),
        (lambda ps: SGD(1, ps), TypeError),
        (lambda ps: SGD(paddle.ones([1]), ps), TypeError),
        (lambda ps: SGD(0.1, ps[0]), TypeError),
        (lambda ps: SGD(0.1, ps, weight_decay="l2"), TypeError),
        (lambda ps: SGD(0.1, ps, grad_clip=1.0), TypeError),
        (lambda ps: SGD(0.1, [{"params": ps}, {"params": ps}]), ValueError),
        (lambda ps: SGD(lr.StepDecay(0.1, 2), ps).set_lr(0.2), RuntimeError),
        (lambda ps: SGD(lr.StepDecay(0.1, 2), ps).set_state_dict({}), AssertionError),
        (lambda ps: Adam(0.1, beta1=1.0, parameters=ps), ValueError),
        (lambda ps: AdamW(0.1, parameters=ps, weight_decay=None), TypeError),
        (lambda ps: Rprop(100.0, parameters=ps), ValueError),
        (lambda ps: lr.StepDecay(-0.1, 2), ValueError),
        (lambda ps: lr.MultiStepDecay(0.1, [3, 2]), ValueError),
        (lambda ps: lr.OneCycleLR(0.1, 10).step(11), ValueError),
        (lambda ps: lr.ReduceOnPlateau(0.1).step("low"), TypeError),
    ],
)
def test_bad_input(call, error):
    with pytest.raises(error):
        call([parameter()])


class TestStatic:
    def test_the_learning_rate_is_read_at_each_run(self, static):
        p, optimizer = parameter(), SGD(0.5)
        optimizer.minimize(p.sum())
        np.testing.assert_allclose(static(p), [0.5, -2.5])
        optimizer.set_lr(2.0)
        found, rate = static([p, "learning_rate_0"])
        assert (found.tolist(), rate) == ([-1.5, -4.5], 2)

    def test_float64_parameters_get_a_float64_learning_rate(self, static):
        p = parameter(dtype="float64")
        SGD(0.1).minimize(p.sum())
        np.testing.assert_allclose(static(p), [0.9, -2.1], rtol=1e-15)

    def test_a_variable_as_the_learning_rate(self, static):
        p = parameter()
        SGD(paddle.static.data("rate", [1])).minimize(p.sum())
        np.testing.assert_allclose(static(p, rate=np.float32([2])), [-1, -4])

    @pytest.mark.parametrize("by", ["parameters", "no_grad_set"])
    def test_choosing_parameters(self, static, by):
        p, q = parameter(), parameter()
        chosen = {"parameters": [p.name], "no_grad_set": {q}}[by]
        SGD(1.0).minimize((p + q).sum(), **{by: chosen})
        np.testing.assert_allclose(static([p, q]), [[0, -3], [1, -2]])

    def test_minimize_outside_the_guard_uses_the_programs_given(self, static):
        main, startup = paddle.static.Program(), paddle.static.Program()
        with paddle.static.program_guard(main, startup):
            p = parameter()
            loss = p.sum()
        Adam(0.5).minimize(loss, startup)
        executor = paddle.static.Executor()
        executor.run(startup)
        np.testing.assert_allclose(executor.run(main, fetch_list=[p]), [[0.5, -2.5]])
        assert not paddle.static.default_startup_program().global_block().nodes

    def test_a_test_clone_does_not_train(self, static):
        p = parameter()
        loss = p.sum()
        Adam(0.5, grad_clip=nn.ClipGradByGlobalNorm(1.0)).minimize(loss)
        static(loss)
        clone = paddle.static.default_main_program().clone(for_test=True)
        found = [paddle.static.Executor().run(clone, fetch_list=[loss])[0] for _ in range(2)]
        np.testing.assert_allclose(found, -2, rtol=1e-6)

    def test_two_optimizers_both_see_the_old_parameters(self, static):
        p, q = parameter([1.0]), parameter([3.0])
        loss = (p * q).sum()
        SGD(1.0).minimize(loss, parameters=[p])
        SGD(1.0).minimize(loss, parameters=[q])
        np.testing.assert_allclose(static([p, q]), [[-2], [2]])

    def test_a_clip_set_on_parameters(self, static):
        p, q, r = parameter([0.0]), parameter([0.0]), parameter([0.0])
        set_gradient_clip(nn.ClipGradByGlobalNorm(1.0), [p, q.name])
        SGD(1.0).minimize((3 * p + 4 * q + 5 * r).sum())
        np.testing.assert_allclose(static([p, q, r]), [[-0.6], [-0.8], [-5]], rtol=1e-6)

    def test_master_weights(self, static):
        p = parameter(dtype="float16")
        Momentum(1e-4, multi_precision=True).minimize(p.sum())
        master = static(f"{p.name}_fp32_master_0")
        np.testing.assert_allclose(master, [0.9999, -2.0001], rtol=1e-6)

    def test_the_loss_must_have_one_element(self, static):
        with pytest.raises(AssertionError, match="one element"):
            SGD(1.0).minimize(parameter() * 2)

    @pytest.mark.parametrize("scheduled", [False, True])
    def test_moving_averages(self, static, scheduled):
        p = parameter([0.0])
        SGD(1.0).minimize(p.sum())
        steps = paddle.static.data("steps", [1]) if scheduled else None
        ema = paddle.static.ExponentialMovingAverage(0.2, steps)
        ema.update()
        average = 0.0
        for at in range(3):
            static(p, **({"steps": np.float32([at])} if scheduled else {}))
            decay = min(0.2, (1 + at) / (10 + at)) if scheduled else 0.2
            average = decay * average - (1 - decay) * (at + 1)
        held = paddle.static.global_scope().find_var(p.name).get_tensor()
        with ema.apply(paddle.static.Executor()):
            np.testing.assert_allclose(held, [average / (1 - decay**3)], rtol=1e-6)
        np.testing.assert_array_equal(held, [-3])


@pytest.mark.cuda
@pytest.mark.parametrize("text", scenarios.RUNS)
def test_a_gpu_gives_the_same_parameters_without_synchronising(text):
    found = []
    for device in ("cpu", "gpu"):
        paddle.set_device(device)
        optimizer, params = scenarios.build(paddle, text)
        scenarios.train(paddle, optimizer, params)
        torch.cuda.set_sync_debug_mode("error")
        try:
            optimizer.step()
        finally:
            torch.cuda.set_sync_debug_mode("default")
        found.append(params[0].numpy())
    np.testing.assert_allclose(*found, rtol=1e-3, atol=1e-5)


def test_cleared_gradients_are_zeros_to_readers_holders_and_the_next_step():
    held, unread = (paddle.create_parameter([2], "float32") for _ in range(2))
    optimizer = paddle.optimizer.Momentum(1.0, 0.5, [held, unread])
    (held + unread).sum().backward()
    gradient = held.grad
    optimizer.step()
    optimizer.clear_grad()
    assert gradient.tolist() == [0, 0]
    before = unread.numpy()
    optimizer.step()  # the velocity still moves a parameter whose gradient is zero
    np.testing.assert_allclose(unread.numpy(), before - 0.5, rtol=1e-6)
    assert unread.grad.tolist() == [0, 0]
    optimizer.clear_grad(set_to_zero=False)
    assert unread.grad is None
