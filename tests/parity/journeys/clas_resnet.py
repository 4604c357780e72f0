"""PaddleClas ResNet18_vd: predict, fine-tune with Momentum, then save, load and predict again."""

import _kit as kit
import paddle
import paddleclas

model = paddleclas.ResNet18_vd(class_num=10)
state = kit.fill(model)
images = paddle.to_tensor(kit.normal("images", 4, 3, 64, 64) + 2 * kit.normal("tint", 4, 3, 1, 1))
labels = paddle.to_tensor(kit.integers("labels", 0, 10, 4))

model.eval()
logits = kit.sample(model(images))

schedule = paddle.optimizer.lr.PiecewiseDecay([1], [2e-4, 1e-4])
optimizer = paddle.optimizer.Momentum(
    schedule, 0.9, model.parameters(), weight_decay=paddle.regularizer.L2Decay(0.2)
)  # large enough to show
training = kit.train(
    model, lambda: paddle.nn.functional.cross_entropy(model(images), labels), optimizer, schedule
)

paddle.save(model.state_dict(), "tuned.pdparams")
again = paddleclas.ResNet18_vd(class_num=10)
again.set_state_dict(paddle.load("tuned.pdparams"))
again.eval()
kit.emit(state=state, logits=logits, training=training, reloaded=kit.sample(again(images)))
