"""einops recognising Paddle tensors: its functions, then a small mixer of its Paddle layers."""

import _kit as kit
import einops
import paddle
from einops.layers.paddle import EinMix, Rearrange, Reduce

x = paddle.to_tensor(kit.normal("x", 4, 3, 8, 8))
packed, shapes = einops.pack([x, x[:, 0]], "b * w")
functions = {
    "rearrange": einops.rearrange(x, "b c (h p) (w q) -> b (h w) (p q c)", p=2, q=4),
    "repeat": einops.repeat(x, "b c h w -> b c (h 2) w r", r=3),
    "einsum": einops.einsum(x, x, "b c h w, b d h w -> b c d"),
    "unpack": einops.unpack(packed, shapes, "b * w")[1],
    **{
        how: einops.reduce(x, "b c (h 2) (w 2) -> b c h w", how)
        for how in ("min", "max", "sum", "mean", "prod")
    },
}

model = paddle.nn.Sequential(
    Rearrange("b c (h p) (w q) -> b (h w) (p q c)", p=2, q=2),
    EinMix("b t i -> b t o", weight_shape="i o", bias_shape="o", i=12, o=16),
    paddle.nn.GELU(),
    EinMix("b t c -> b s c", weight_shape="t s", t=16, s=8),
    Reduce("b t c -> b c", "max"),
    paddle.nn.Linear(16, 2),
)
state = kit.fill(model)
target = paddle.to_tensor(kit.normal("target", 4, 2))
optimizer = paddle.optimizer.SGD(0.02, model.parameters())
training = kit.train(model, lambda: paddle.nn.functional.mse_loss(model(x), target), optimizer)
kit.emit(
    functions={k: kit.sample(v, 6) for k, v in functions.items()}, state=state, training=training
)
