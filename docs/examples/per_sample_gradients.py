"""The gradient of a layer's loss for each sample of a batch, in one pass."""

import paddle

from paddleshim import func

layer = paddle.nn.Linear(4, 3)
samples, labels = paddle.randn([8, 4]), paddle.randint(0, 3, [8])


def loss(parameters, sample, label):
    logits = func.functional_call(layer, parameters, sample[None])
    return paddle.nn.functional.cross_entropy(logits, label[None])


per_sample = func.vmap(func.grad(loss), in_axes=(None, 0, 0))
gradients = per_sample(dict(layer.named_parameters()), samples, labels)
print("shape:", list(gradients["weight"].shape))

paddle.nn.functional.cross_entropy(layer(samples), labels).backward()
difference = (gradients["weight"].mean(0) - layer.weight.grad).abs().max()
print(f"their mean differs from the batch's gradient by {float(difference):.0e}")
