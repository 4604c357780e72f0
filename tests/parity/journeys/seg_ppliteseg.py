"""PaddleSeg PP-LiteSeg on STDC1: segment, then train with hard-example mining."""

import _kit as kit
import paddle
from paddleseg.models import PPLiteSeg
from paddleseg.models.backbones import STDC1
from paddleseg.models.losses import CrossEntropyLoss

model = PPLiteSeg(
    num_classes=4, backbone=STDC1(), arm_out_chs=[32, 64, 128], seg_head_inter_chs=[32, 64, 64]
)
state = kit.fill(model, gain=1.4)
images = paddle.to_tensor(kit.normal("images", 4, 3, 96, 128))
mask = kit.integers("mask", 0, 4, 4, 6, 8).repeat(16, 1).repeat(16, 2)
mask[:, :5] = 255  # ignored
labels = paddle.to_tensor(mask)

model.eval()
logits = model(images)[0]

criterion = CrossEntropyLoss(top_k_percent_pixels=0.5)
schedule = paddle.optimizer.lr.PolynomialDecay(4e-5, decay_steps=5, end_lr=0, power=0.9)
optimizer = paddle.optimizer.Momentum(schedule, 0.9, model.parameters(), weight_decay=5e-4)
training = kit.train(
    model, lambda: sum(criterion(out, labels) for out in model(images)), optimizer, schedule
)
kit.emit(state=state, logits=kit.sample(logits), training=training)
