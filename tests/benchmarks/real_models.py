"""Workloads from real packages, at sizes that people use. They need the journeys' packages.

Each function builds its model and returns a `step` callable whose result is a float.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "parity" / "journeys"))

import _kit as kit
import numpy as np
import paddle
import paddle.nn.functional as F
import pages
from paddle import nn
from workloads import Step, trainer


def llama_decode() -> Step:
    """PaddleNLP: 24 tokens, one at a time, from a 30M-parameter model."""
    from paddlenlp.transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=8000,
        hidden_size=512,
        intermediate_size=1376,
        num_hidden_layers=8,
        num_attention_heads=8,
        num_key_value_heads=2,
        max_position_embeddings=128,
        seq_length=128,
    )
    model = LlamaForCausalLM(config)
    kit.fill(model)
    model.eval()
    tokens = paddle.to_tensor(kit.integers("tokens", 3, 8000, 1, 16))
    options = {
        "attention_mask": paddle.ones_like(tokens),
        "max_new_tokens": 24,
        "decode_strategy": "greedy_search",
    }
    return lambda: float(model.generate(tokens, use_cache=True, **options)[1].sum())


def ernie_finetune() -> Step:
    """PaddleNLP: a step of ERNIE 3.0 nano, with dropout off so that the numbers can be compared."""
    from paddlenlp.transformers import ErnieConfig, ErnieForSequenceClassification

    config = ErnieConfig(
        vocab_size=40000,
        hidden_size=312,
        num_hidden_layers=4,
        num_attention_heads=12,
        intermediate_size=1248,
        max_position_embeddings=128,
        num_labels=3,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
    )
    model = ErnieForSequenceClassification(config)
    kit.fill(model)
    tokens = paddle.to_tensor(kit.integers("tokens", 1, 40000, 16, 64))
    labels = paddle.to_tensor(kit.integers("labels", 0, 3, 16))
    clip = nn.ClipGradByGlobalNorm(1.0)
    optimizer = paddle.optimizer.AdamW(1e-6, parameters=model.parameters(), grad_clip=clip)
    return trainer(lambda: model(tokens, labels=labels)[0], optimizer)


def lcnet_train() -> Step:
    """PaddleClas: PP-LCNet, the depthwise backbone of PaddleOCR."""
    from paddleclas import PPLCNet_x1_0

    model = PPLCNet_x1_0(class_num=10, dropout_prob=0.0)
    kit.fill(model)
    images = paddle.to_tensor(kit.normal("images", 8, 3, 160, 160))
    labels = paddle.to_tensor(kit.integers("labels", 0, 10, 8))
    optimizer = paddle.optimizer.Momentum(1e-6, 0.9, model.parameters(), weight_decay=3e-5)
    return trainer(lambda: F.cross_entropy(model(images), labels), optimizer)


def ppyoloe_train() -> Step:
    """PaddleDetection: PP-YOLOE with its label assigner."""
    import ppdet.modeling  # noqa: F401  (registers the classes named below)
    from ppdet.core.workspace import create, load_config

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.yml").write_text("""
num_classes: 20
width_mult: 0.5
depth_mult: 0.33
YOLOv3: {backbone: CSPResNet, neck: CustomCSPPAN, yolo_head: PPYOLOEHead, post_process: null}
CSPResNet: {return_idx: [1, 2, 3], use_large_stem: true}
CustomCSPPAN: {out_channels: [768, 384, 192], stage_num: 1, block_num: 3, act: swish, spp: true}
PPYOLOEHead: {static_assigner_epoch: 0}
""")
        load_config(f"{folder}/model.yml")
    model = create("YOLOv3")
    kit.fill(model, keep=["proj_conv"])
    corner = kit.rng("corner").uniform(0, 120, (2, 6, 2))
    boxes = np.concatenate([corner, corner + kit.rng("size").uniform(40, 130, (2, 6, 2))], -1)
    batch = {
        "image": paddle.to_tensor(kit.normal("images", 2, 3, 256, 256)),
        "gt_bbox": paddle.to_tensor(boxes, "float32"),
        "gt_class": paddle.to_tensor(kit.integers("classes", 0, 20, 2, 6, 1)),
        "pad_gt_mask": paddle.ones([2, 6, 1]),
        "epoch_id": 1,
    }
    return trainer(
        lambda: model(batch)["loss"], paddle.optimizer.Momentum(1e-9, 0.9, model.parameters())
    )


def recommender_train() -> Step:
    """A click model as PaddleRec writes it: 26 ids a row, into a sparse table of 2M rows."""
    table, head = (
        nn.Embedding(2_000_000, 16, sparse=True),
        nn.Sequential(nn.Linear(416, 128), nn.ReLU(), nn.Linear(128, 1)),
    )
    kit.fill(head)
    table.weight.set_value(np.tile(kit.normal("table", 1000, 16), (2000, 1)))
    ids = paddle.to_tensor(kit.integers("ids", 0, 2_000_000, 512, 26))
    clicks = paddle.to_tensor(kit.integers("clicks", 0, 2, 512, 1).astype("float32"))
    optimizer = paddle.optimizer.Adam(
        1e-5, parameters=[table.weight, *head.parameters()], lazy_mode=True
    )
    return trainer(
        lambda: F.binary_cross_entropy_with_logits(head(table(ids).flatten(1)), clicks), optimizer
    )


def predictor(folder: Path) -> Callable[[np.ndarray], np.ndarray]:
    files = (str(folder / f"inference.{suffix}") for suffix in ("pdmodel", "pdiparams"))
    config = paddle.inference.Config(*files)
    config.enable_mkldnn()
    config.set_cpu_math_library_num_threads(pages.THREADS)
    config.disable_glog_info()
    model = paddle.inference.create_predictor(config)

    def run(x: np.ndarray) -> np.ndarray:
        model.get_input_handle(model.get_input_names()[0]).copy_from_cpu(x)
        model.run()
        return model.get_output_handle(model.get_output_names()[0]).copy_to_cpu()

    return run


def ocr_detect() -> Step:
    """PP-OCRv4's trained detector at three page sizes."""
    return pages.step("det", predictor)


def ocr_recognise() -> Step:
    """PP-OCRv4's trained recogniser at three line lengths."""
    return pages.step("rec", predictor)
