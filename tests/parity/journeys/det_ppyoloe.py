"""PaddleDetection PP-YOLOE, built from a YAML file: detect with NMS, then train with its label
assigner.
"""

import _kit as kit
import numpy as np
import paddle
import ppdet.modeling  # noqa: F401  (registers the classes named below)
from ppdet.core.workspace import create, load_config

with open("model.yml", "w") as f:
    f.write("""
num_classes: 3
width_mult: 0.25
depth_mult: 0.33
YOLOv3: {backbone: CSPResNet, neck: CustomCSPPAN, yolo_head: PPYOLOEHead, post_process: null}
CSPResNet: {return_idx: [1, 2, 3], use_large_stem: true}
CustomCSPPAN: {out_channels: [384, 192, 96], stage_num: 1, block_num: 3, act: swish, spp: true}
PPYOLOEHead:
  static_assigner_epoch: 0
  nms: {name: MultiClassNMS, nms_top_k: 100, keep_top_k: 5,
    score_threshold: 0.05, nms_threshold: 0.4}
""")
load_config("model.yml")
model = create("YOLOv3")
state = kit.fill(model, gain=1.49, keep=["proj_conv"])

corner = kit.rng("corner").uniform(0, 50, (2, 3, 2))
boxes = np.concatenate([corner, corner + kit.rng("size").uniform(40, 75, (2, 3, 2))], -1)
batch = {
    "image": paddle.to_tensor(kit.normal("images", 2, 3, 128, 128)),
    "im_shape": paddle.full([2, 2], 128.0),
    "scale_factor": paddle.to_tensor([[1.0, 1.0], [0.5, 2.0]]),
    "gt_bbox": paddle.to_tensor(boxes, "float32"),
    "gt_class": paddle.to_tensor(kit.integers("classes", 0, 3, 2, 3, 1)),
    "pad_gt_mask": paddle.to_tensor([[[1.0], [1.0], [1.0]], [[1.0], [1.0], [0.0]]]),
    "epoch_id": 1,
}

model.eval()
found = model(batch)

optimizer = paddle.optimizer.Momentum(
    2e-6, 0.9, model.parameters(), weight_decay=paddle.regularizer.L2Decay(5e-4)
)
training = kit.train(model, lambda: model(batch)["loss"], optimizer)
kit.emit(
    state=state,
    count=found["bbox_num"],
    classes=found["bbox"][:, 0].astype("int64"),
    scores=kit.sample(found["bbox"][:, 1]),
    boxes=kit.sample(found["bbox"][:, 2:], 40),
    training=training,
)
