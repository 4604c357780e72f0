"""The helpers that sit beside a training script: safetensors.paddle, VisualDL's writer, and
RapidOCR's Paddle engine.
"""

import _kit as kit
import paddle
from _parts import attempt
from paddle import nn

net = nn.Sequential(nn.Conv2D(3, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(16, 2))
kit.fill(net)


def tensors():
    return {
        "w": net[0].weight,
        "half": net[0].bias.astype("bfloat16"),
        "n": paddle.arange(6).reshape([2, 3]),
    }


def safetensors_file():
    from safetensors.paddle import load_file, save_file

    save_file(tensors(), "t.safetensors")
    return {
        k: [str(v.dtype), kit.sample(v.astype("float32"))]
        for k, v in sorted(load_file("t.safetensors").items())
    }


def safetensors_bytes():
    from safetensors.paddle import load, save

    return {
        k: [str(v.dtype), kit.sample(v.astype("float32"))]
        for k, v in sorted(load(save(tensors())).items())
    }


def safetensors_open():
    import safetensors.numpy

    safetensors.numpy.save_file({"w": kit.normal("w", 4, 3)}, "n.safetensors")
    with safetensors.safe_open("n.safetensors", framework="paddle") as f:
        return [kit.sample(f.get_tensor("w")), kit.sample(f.get_slice("w")[1:3])]


def scalars():
    from visualdl import LogWriter

    with LogWriter("log") as writer:
        writer.add_scalar("loss", net[0].weight.mean(), 1)
        writer.add_histogram("w", net[0].weight.numpy(), 1)
    return "written"


def rapidocr():
    from PIL import Image, ImageDraw, ImageFont
    from rapidocr_paddle import RapidOCR

    page = Image.new("RGB", (288, 96), "white")
    ImageDraw.Draw(page).text((14, 24), "Invoice 20417", "black", ImageFont.load_default(32))
    return [[text, float(score)] for _, text, score in RapidOCR(det_limit_side_len=96)(page)[0]]


attempt(
    safetensors_file=safetensors_file,
    safetensors_bytes=safetensors_bytes,
    safetensors_open=safetensors_open,
    scalars=scalars,
    rapidocr=rapidocr,
)
