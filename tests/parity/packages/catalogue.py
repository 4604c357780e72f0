"""How to build each architecture of PaddleClas, PaddleSeg, PaddleDetection and PaddleNLP."""

import copy
import inspect
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import paddle

CLASSES = 5


class Case(NamedTuple):
    #: Variants of one design share it.
    family: str
    #: Takes a source of noise. Gives the model, and a function that makes its arguments.
    build: Callable
    predicts: bool = False
    #: The scale of the weights, where the usual one makes the activations explode.
    gain: float = 1.0


def catalogue(pattern, every_variant):
    """The cases whose names match. A pattern that starts with a package's prefix loads only it."""
    packages = {"seg": segmenters, "det": detectors, "clas": classifiers, "nlp": language_models}
    named = [prefix for prefix in packages if pattern.lstrip("^").startswith(f"{prefix}.")]
    cases, families = {}, set()
    for prefix in named or packages:
        for name, case in packages[prefix]():
            is_wanted = every_variant or (prefix, case.family) not in families
            families.add((prefix, case.family))
            if is_wanted and re.search(pattern, f"{prefix}.{name}"):
                cases[f"{prefix}.{name}"] = case
    return cases


def _on_images(make, size, noise):
    shape = [1, 3, *([size, size] if isinstance(size, int) else size)]
    return make(), lambda: [paddle.to_tensor(noise("images", shape))]


def _size(name, sizes):
    return next(size for pattern, size in sizes.items() if re.search(pattern, name))


# PaddleClas

_CLAS_SIZES = {
    "_384$(?<!LeViT_384)": 384,
    "_336": 336,
    "SwinTransformerV2": 256,
    "SVTR": (32, 100),
    "AdaFace|MobileFaceNet": 112,
    "Inception": 96,
    "WideResNet": 32,
    "_224|VGG|AlexNet|GoogLeNet|LeViT|TNT|vit_|pcpvt|alt_gvt|Linear|DSNet|UniFormer|MixNet": 224,
    "": 64,
}
#: The smallest variant, where the package does not list it first.
_CLAS_FIRST = ("MOCOV3_vit_small", "DLA46_c", "HarDNet39_ds", "AdaFace_IR_18")


def classifiers():
    from paddleclas.ppcls.arch import backbone

    makers = {name: maker for name, maker in vars(backbone).items() if inspect.isfunction(maker)}
    del makers["get_apis"]
    for name in dict.fromkeys([*_CLAS_FIRST, *makers]):
        options = {}
        if "pretrained" in inspect.signature(makers[name]).parameters:
            options.update(pretrained=False)  # a few download by default
        if name == "WideResNet":
            options.update(depth=16, widen_factor=2, dropout=0, num_classes=CLASSES)
        if name.startswith("cae_"):
            options.update(enable_linear_eval=False, model_key="", model_ema={}, init_values=0.1)
        build = partial(_on_images, partial(makers[name], **options), _size(name, _CLAS_SIZES))
        yield (
            name,
            Case(
                makers[name].__module__,
                build,
                gain=0.3 if re.match("RedNet|DSNet|NextViT", name) else 1,
            ),
        )


# PaddleSeg

_VIT = "ViT_small_patch16_224"
_STRIDES = {"MobileSeg_Base": [64, 128, 192], "MobileSeg_Tiny": [32, 64, 128]}
_UPDATOR = {"in_channels": 64, "feat_channels": 64, "out_channels": 64}
#: The backbone, if not ResNet18_vd, and the arguments that have no default.
_SEG_OPTIONS = {
    **{
        name: {"backbone": "ResNet50_vd"}
        for name in ("DNLNet", "EMANet", "FastFCN", "GINet", "GSCNN", "ISANet")
    },
    "DANet": {"backbone_indices": [2, 3]},
    "ESPNetV1": {"num_classes": 19},
    "HRNetW48Contrast": {
        "backbone": "HRNet_W18_Small_V1",
        "bb_channels": 240,
        "drop_prob": 0.1,
        "proj_dim": 32,
    },
    "KNet": {
        "backbone_indices": [3],
        "kernel_update_head_params": {
            **{"num_classes": CLASSES, "in_channels": 64, "out_channels": 64},
            **{"feedforward_channels": 64, "conv_kernel_size": 1, "kernel_updator_cfg": _UPDATOR},
        },
        "kernel_generate_head_params": {
            **{"head_layer": "FCNKernelHead", "in_channels": 512, "channels": 64},
            "num_classes": CLASSES,
        },
    },
    "LinearSegmenter": {"backbone": _VIT},
    "LPSNet": {
        "depths": [1, 3, 3, 4, 4],
        "channels": [8, 24, 48, 96, 96],
        "scale_ratios": [1, 0.5],
    },
    "MaskFormer": {"backbone": "SwinTransformer_tiny_patch4_window7_224_maskformer"},
    "MaskSegmenter": {"backbone": _VIT, "h_embed_dim": 96, "h_depth": 2, "h_num_heads": 3},
    "MLATransformer": {"in_channels": [64, 128, 256, 512], "mlahead_channels": 64},
    "MobileSeg": {"backbone": "MobileNetV3_large_x0_35"},
    "MscaleOCRNet": {"backbone": "HRNet_W18_Small_V1"},
    "OCRNet": {"backbone_indices": [2, 3]},
    "PFPNNet": {"backbone": "ResNet50_vd", "backbone_indices": [0, 1, 2, 3], "channels": 256},
    "PointRend": {"backbone": "ResNet50_vd", "backbone_indices": [0, 1, 2, 3]},
    "PortraitNet": {"backbone": "MobileNetV2_x1_0"},
    "PPLiteSeg": {"backbone": "STDC1"},
    "PPMobileSeg": {"backbone": "MobileSeg_Tiny"},
    "SegFormer": {"backbone": "MixVisionTransformer_B0", "embedding_dim": 64},
    "SegmentationTransformer": {"backbone": _VIT, "backbone_indices": [1, 3, 5, 7]},
    "SegNeXt": {
        "backbone": "MSCAN_T",
        "decoder_cfg": {"channels": 64, "ham_channels": 64, "ham_kwargs": {"MD_R": 16}},
    },
    "SFNet": {"backbone_indices": [0, 1, 2, 3]},
    "STDCSeg": {"backbone": "STDC1"},
    "TopFormer": {"backbone": "TopTransformer_Tiny"},
    "UPerNet": {"backbone_indices": [0, 1, 2, 3]},
    "UPerNetCAE": {
        **{"backbone": "CAE_small_patch16_224", "backbone_indices": [1, 3, 5, 7]},
        **{"channels": 64, "fpn_channels": 64, "head_channels": 768, "channels_fpn": [768] * 4},
    },
    "UPerNetViTAdapter": {"backbone": "ViTAdapter_Tiny", "backbone_indices": [0, 1, 2, 3]},
}
_SEG_SIZES = {"_384": 384, "CAE": 224, "RTFormer|DDRNet|HarDNet|Top|MobileSeg": 128, "": 64}


def segmenters():
    from paddleseg.cvlibs import manager
    from paddleseg.models.backbones import cae, vision_transformer

    backbones = dict(manager.BACKBONES.components_dict)
    # These insist on loading a file of weights, and cae.py's variants name a class that it lacks.
    vision_transformer.VisionTransformer.init_weight = cae.CAE.init_weight = lambda self: None
    cae.VisionTransformer = cae.CAE
    for name in ("MobileSeg_Base", "MobileSeg_Tiny"):
        backbones[name] = partial(backbones[name], inj_type="AAMSx8", out_feat_chs=_STRIDES[name])

    def model(name, maker):
        options = {"num_classes": CLASSES, **copy.deepcopy(_SEG_OPTIONS.get(name, {}))}
        if "backbone" in inspect.signature(maker).parameters:
            options["backbone"] = backbones[options.get("backbone", "ResNet18_vd")]()
        return maker(**options)

    for name, maker in manager.MODELS.components_dict.items():
        build = partial(_on_images, partial(model, name, maker), _size(name, _SEG_SIZES))
        yield name, Case(name, build)
    for name, maker in backbones.items():
        if not inspect.isclass(maker):  # the classes are what the functions configure
            build = partial(_on_images, maker, _size(name, _SEG_SIZES))
            yield f"backbone.{name}", Case(getattr(maker, "func", maker).__module__, build)


# PaddleNLP, whose models patch and subclass Paddle's transformer layers

_NLP = "Albert Bart Bert Bloom Electra Ernie GPT Gemma Llama MBart Mistral OPT Qwen2 Roberta T5"
#: Each model takes the names that it knows.
_NLP_SIZES = {
    "vocab_size": 64,
    **dict.fromkeys(["hidden_size", "d_model", "embedding_size", "word_embed_proj_dim"], 32),
    **dict.fromkeys(["intermediate_size", "d_ff", "encoder_ffn_dim", "decoder_ffn_dim"], 48),
    **dict.fromkeys(["num_hidden_layers", "n_layer", "num_layers"], 2),
    **dict.fromkeys(["num_encoder_layers", "num_decoder_layers"], 2),
    **dict.fromkeys(["num_attention_heads", "num_key_value_heads", "num_heads", "n_head"], 4),
    **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], 4),
    **dict.fromkeys(["head_dim", "d_kv"], 8),
    "pad_token_id": 0,
}


def language_models():
    from paddlenlp import transformers

    def build(name, noise):
        model = getattr(transformers, f"{name}Model")
        tokens = paddle.to_tensor(np.random.RandomState(0).randint(3, 64, (2, 7)))
        inputs = [tokens, None, tokens] if name == "T5" else [tokens]
        return model(model.config_class(**_NLP_SIZES)), lambda: inputs

    for name in _NLP.split():
        yield name, Case(name, partial(build, name))


# PaddleDetection


def detectors():
    import ppdet.modeling  # noqa: F401  (registers the classes that the file names)
    import yaml

    text = Path(__file__).with_name("detectors.yml").read_text()
    for name, config in yaml.safe_load(text).items():
        if name != "shared":
            yield name, Case(name, partial(_detector, config), predicts=True)


def _turn_back_the_clock():
    """PaddleDetection 2.6 predates numpy 2.4 and 0-D tensors, and real Paddle needs this too."""
    reshape, concat = np.reshape, paddle.concat
    np.reshape = lambda a, shape=None, *, newshape=None: reshape(a, newshape or shape)
    paddle.Tensor.__int__ = paddle.Tensor.__index__ = lambda tensor: int(tensor.item())
    paddle.concat = lambda x, axis=0: concat([t if t.ndim else t.reshape([1]) for t in x], axis)


def _detector(config, noise):
    from ppdet.core.workspace import create, merge_config
    from ppdet.data import transform

    _turn_back_the_clock()
    config = copy.deepcopy(config)
    targets, as_lists = config.pop("targets", {"Permute": {}}), config.pop("lists", False)
    label_dtype = config.pop("labels", "int64")
    merge_config({"num_classes": CLASSES, **config})
    samples = [_sample(noise, index) for index in range(2)]
    for name, options in targets.items():
        samples = getattr(transform, name)(**options)(samples)

    for sample in samples:  # some transforms narrow them, and Paddle 3 will not widen them again
        if "gt_class" in sample:
            sample["gt_class"] = sample["gt_class"].astype(label_dtype)

    def batch():
        fields = {"epoch_id": 100}
        for key in samples[0]:
            values = [sample[key] for sample in samples]
            if key == "gt_poly" and "mask_head" not in config.get(config["architecture"], ()):
                continue
            if key == "gt_poly":
                fields[key] = [paddle.to_tensor(np.float32(value)) for value in values]
            elif as_lists and key.startswith(("gt_", "is_", "ins_", "cate_", "grid_")):
                fields[key] = [paddle.to_tensor(value) for value in values]
            else:
                fields[key] = paddle.to_tensor(np.stack(values))
        return [fields]

    return create(config["architecture"]), batch


def _sample(noise, index):
    random = np.random.RandomState(index)
    corners = random.uniform(0, 50, (3, 2))
    boxes = np.float32(np.concatenate([corners, corners + random.uniform(30, 75, (3, 2))], -1))
    return {
        "image": noise(f"image {index}", [128, 128, 3]),
        "im_id": np.int64([index]),
        "im_shape": np.float32([128, 128]),
        "scale_factor": np.float32([1, 1]),
        "gt_bbox": boxes,
        "gt_class": random.randint(0, CLASSES, (3, 1)).astype("int32"),
        "gt_score": np.ones((3, 1), "float32"),
        "is_crowd": np.zeros((3, 1), "int32"),
        "gt_poly": boxes[:, None, [0, 1, 2, 1, 2, 3]],
    }
