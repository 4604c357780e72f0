"""PaddleClas Vision Transformer, three blocks deep: predict, then AdamW with smoothed labels."""

import _kit as kit
import paddle
import paddle.nn.functional as F
from paddleclas.ppcls.arch.backbone.model_zoo.vision_transformer import VisionTransformer

model = VisionTransformer(
    img_size=48, patch_size=8, class_num=10, embed_dim=64, depth=3, num_heads=4
)
state = kit.fill(model)
images = paddle.to_tensor(kit.normal("images", 4, 3, 48, 48))
labels = paddle.to_tensor(kit.integers("labels", 0, 10, 4))

model.eval()
logits = model(images)
top3 = paddle.topk(F.softmax(logits), 3)[1]

targets = F.label_smooth(F.one_hot(labels, 10), epsilon=0.1)
schedule = paddle.optimizer.lr.CosineAnnealingDecay(2e-4, T_max=4)
optimizer = paddle.optimizer.AdamW(schedule, parameters=model.parameters(), weight_decay=0.05)
training = kit.train(
    model, lambda: F.cross_entropy(model(images), targets, soft_label=True), optimizer, schedule
)
kit.emit(state=state, logits=kit.sample(logits), top3=top3, training=training)
