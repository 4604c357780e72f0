"""PaddleFSL: MAML's two steps of adaptation to a task, and the gradient after them."""

import _kit as kit
import numpy as np
from _parts import absent, attempt
from paddle import nn

absent("paddlenlp", "pahelix", "pgl")
import paddlefsl  # noqa: E402

paddlefsl.utils.gradient_descent = paddlefsl.utils.manual_gradient_descent  # the wheel lacks it
paddlefsl.utils.classification_acc = lambda *_: None  # it needs NumPy 1
task = [(kit.normal(part, 6, 64), np.arange(6)[:, None] % 3) for part in ("support", "query")]


def adapt():
    model = nn.Linear(64, 3)
    kit.fill(model)
    clone, loss = paddlefsl.utils.clone_model(model), nn.CrossEntropyLoss()
    found, _ = paddlefsl.model_zoo.maml.inner_adapt(clone, task, loss, 0.1, 2, approximate=True)
    found.backward()
    gradients = [kit.sample(p.grad) for p in model.parameters() if p.grad is not None]
    return {"loss": float(found), "gradients": gradients[:1]}


attempt(adapt=adapt)
