"""Small PaddleX networks with numpy's weights, and model folders made from them."""

import importlib
import json
import os
from pathlib import Path

import _kit as kit

os.environ["PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK"] = "True"
import numpy as np
import yaml
from PIL import Image, ImageDraw, ImageFont
from safetensors.numpy import save_file

HG = {
    "stem_channels": [3, 8, 16],
    "stage_in_channels": [16, 32, 48, 64],
    "stage_mid_channels": [8, 8, 16, 16],
    "num_labels": 0,
    "stage_out_channels": [32, 48, 64, 96],
    "hidden_sizes": [32, 48, 64, 96],
    "stage_num_blocks": [1] * 4,
    "stage_numb_of_layers": [2] * 4,
    "stem_strides": [2, 1, 1, 2, 1],
    "stage_downsample": [False, True, True, True],
    "stage_downsample_strides": [2] * 4,
    "stage_light_block": [False, False, True, True],
    "stage_kernel_size": [3, 3, 5, 5],
}
DETR = {
    "backbone_config": HG,
    "encoder_in_channels": [48, 64, 96],
    "encoder_hidden_dim": 32,
    "d_model": 32,
    "decoder_in_channels": [32] * 3,
    "encoder_ffn_dim": 32,
    "decoder_ffn_dim": 32,
    "decoder_layers": 2,
    "num_queries": 20,
    "num_labels": 4,
}
SAM = {
    "hidden_size": 32,
    "output_channels": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "image_size": 128,
    "window_size": 3,
    "global_attn_indexes": [1],
    "mlp_dim": 32,
}


def v4(*strides):
    return {
        "stem_channels": [3, 8, 16],
        "stem_type": "large",
        "block_configs": [
            [[3, a, b, s, False], [3, b, b, 1, True]]
            for (a, b), s in zip([(16, 16), (16, 32), (32, 48), (48, 64)], strides, strict=False)
        ],
    }


CHARS = list("abcdefghijklmnopqrstuvwxyz0123456789")
# name: (task, class, configuration, input shape)
NETS = {
    "PP-OCRv6_medium_det": (
        "text_detection",
        "PPOCRV6MediumDet",
        {"backbone_config": v4(1, 2, 2, 2), "neck_out_channels": 32},
        [3, 64, 96],
    ),
    "PP-OCRv6_medium_rec": (
        "text_recognition",
        "PPOCRV6SmallRec",
        {"backbone_config": v4(1, 1, [2, 1], [2, 1]), "head_out_channels": 38, "hidden_size": 32},
        [3, 48, 160],
    ),
    "PP-OCRv6_small_det": ("text_detection", "PPOCRV6SmallDet", {}, [3, 64, 96]),
    "PP-OCRv5_server_det": ("text_detection", "PPOCRV5ServerDet", {}, [3, 64, 96]),
    "PP-OCRv5_server_rec": (
        "text_recognition",
        "PPOCRV5ServerRec",
        {"head_out_channels": 38},
        [3, 48, 160],
    ),
    "PP-LCNet_x1_0_doc_ori": (
        "image_classification",
        "PPLCNet",
        {"scale": 0.25, "num_labels": 4},
        [3, 64, 64],
    ),
    "PP-LCNet_x1_0_textline_ori": (
        "image_classification",
        "PPLCNet",
        {"scale": 0.25, "num_labels": 2},
        [3, 80, 160],
    ),
    "UVDoc": ("image_unwarping", "UVDocNet", {}, [3, 64, 96]),
    "PP-DocLayout_plus-L": ("object_detection", "RTDETR", DETR, [3, 128, 128]),
    "PP-DocLayoutV2": (
        "object_detection",
        "PPDocLayoutV2",
        dict(
            DETR,
            class_thresholds=[0.4] * 4,
            class_order=[0, 1, 2, 3],
            reading_order_config={"num_hidden_layers": 1, "intermediate_size": 32},
        ),
        [3, 128, 128],
    ),
    "PP-DocLayoutV3": (
        "object_detection",
        "PPDocLayoutV3",
        dict(DETR, x4_feat_dim=32, mask_feature_channels=[16, 16]),
        [3, 128, 128],
    ),
    "SLANet_plus": (
        "table_structure_recognition",
        "SLANet",
        {"max_text_length": 5, "hidden_size": 32},
        [3, 96, 96],
    ),
    "SLANeXt_wired": (
        "table_structure_recognition",
        "SLANeXt",
        {
            "vision_config": SAM,
            "post_conv_in_channels": 16,
            "post_conv_out_channels": 32,
            "hidden_size": 32,
            "max_text_length": 5,
        },
        [3, 128, 128],
    ),
    "PP-FormulaNet_plus-L": (
        "formula_recognition",
        "PPFormulaNet",
        {
            "vision_config": dict(
                SAM, post_conv_in_channels=16, post_conv_mid_channels=16, post_conv_out_channels=32
            ),
            "text_config": {
                "vocab_size": 40,
                "max_position_embeddings": 6,
                "d_model": 32,
                "decoder_layers": 1,
                "decoder_ffn_dim": 32,
                "decoder_attention_heads": 2,
            },
        },
        [3, 128, 128],
    ),
}


def network(name):
    task, cls, options, _ = NETS[name]
    cls = getattr(importlib.import_module(f"paddlex.inference.models.{task}.modeling"), cls)
    model = cls(cls.config_class(**json.loads(json.dumps(options))))
    model.eval()
    return model, kit.fill(
        model, gain=0.6 if name == "UVDoc" else 1.3 if NETS[name][0] == "object_detection" else 1.0
    )


def inputs(name):
    image = kit.normal(name, 2, *NETS[name][3])
    if NETS[name][0] != "object_detection":
        return [image]
    return [np.full((2, 2), 128, "float32"), image, np.full((2, 2), 0.5, "float32")]


def write_weights(model, folder, options):
    """As published for the eager engine: torch's names and layouts in one safetensors file."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        turned = model.get_transpose_weight_keys() or ()
    except NotImplementedError:
        turned = ()
    state = {k: kit.array(v) for k, v in model.get_hf_state_dict().items()}
    save_file(
        {k: np.ascontiguousarray(v.T if k in turned else v) for k, v in state.items()},
        folder / "model.safetensors",
        {"format": "pt"},
    )
    (folder / "config.json").write_text(json.dumps(options))


def write_yml(name, folder):
    task = NETS[name][0]
    norm = {"NormalizeImage": {"mean": [0.5] * 3, "std": [0.25] * 3, "scale": 1 / 255, "order": ""}}
    decode = {"DecodeImage": {"channel_first": False, "img_mode": "BGR"}}
    labels = ["0", "90", "180", "270"] if "doc_ori" in name else ["0_degree", "180_degree"]
    body = {
        "text_detection": {
            "PreProcess": {
                "transform_ops": [
                    decode,
                    {"DetResizeForTest": {"resize_long": 320}},
                    norm,
                    {"ToCHWImage": None},
                ]
            },
            "PostProcess": {
                "name": "DBPostProcess",
                "thresh": 0.3,
                "box_thresh": 0.6,
                "unclip_ratio": 1.5,
                "max_candidates": 1000,
            },
        },
        "text_recognition": {
            "PreProcess": {
                "transform_ops": [decode, {"RecResizeImg": {"image_shape": [3, 48, 160]}}]
            },
            "PostProcess": {"name": "CTCLabelDecode", "character_dict": CHARS},
        },
        "image_classification": {
            "PreProcess": {
                "transform_ops": [
                    {"ResizeImage": {"size": NETS[name][3][:0:-1]}},
                    norm,
                    {"ToCHWImage": None},
                ]
            },
            "PostProcess": {"Topk": {"topk": 1, "label_list": labels}},
        },
        "object_detection": {
            "arch": "DETR",
            "draw_threshold": 0.5,
            "label_list": ["text", "doc_title", "table", "image"],
            "Preprocess": [
                {"type": "Resize", "interp": 2, "keep_ratio": False, "target_size": [128, 128]},
                {
                    "type": "NormalizeImage",
                    "mean": [0.0] * 3,
                    "std": [1.0] * 3,
                    "norm_type": "none",
                },
                {"type": "Permute"},
            ],
        },
    }.get(task, {})
    (Path(folder) / "inference.yml").write_text(
        yaml.safe_dump(dict(Global={"model_name": name}, **body))
    )


def page():
    image = Image.new("RGB", (288, 160), "white")
    for row, text in enumerate(["Invoice 20417", "Total due 386.50", "Thank you"]):
        ImageDraw.Draw(image).text((14, 8 + 48 * row), text, "black", ImageFont.load_default(30))
    return np.asarray(image).copy()
