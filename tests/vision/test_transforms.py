import colorsys
import importlib.util
import random

import numpy as np
import pytest
from PIL import Image

import paddleshim as paddle
from paddleshim.vision import transforms as T

PIXELS = np.random.RandomState(0).randint(0, 256, (4, 6, 3)).astype("uint8")
SQUARE = PIXELS[:, :4]
KINDS = {
    "array": np.array,
    "pillow": Image.fromarray,
    "tensor": lambda pixels: paddle.to_tensor(pixels.transpose(2, 0, 1)),
}


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


def as_array(image):
    return image.numpy().transpose(1, 2, 0) if paddle.is_tensor(image) else np.asarray(image)


def needs_resampling(kind):
    if kind is np.array and importlib.util.find_spec("cv2") is None:
        pytest.skip("needs OpenCV")


@pytest.mark.parametrize(
    ("transform", "want"),
    [
        (T.CenterCrop(2), PIXELS[1:3, 2:4]),
        (T.RandomHorizontalFlip(1), PIXELS[:, ::-1]),
        (T.RandomVerticalFlip(1), PIXELS[::-1]),
        (T.RandomVerticalFlip(0), PIXELS),
        (T.Pad([1, 2]), np.pad(PIXELS, [(2, 2), (1, 1), (0, 0)])),
        (T.Pad([1, 2, 0, 3], 0, "reflect"), np.pad(PIXELS, [(2, 3), (1, 0), (0, 0)], "reflect")),
        (lambda x: T.adjust_brightness(x, 2), (PIXELS * 2.0).clip(0, 255)),
        (lambda x: T.erase(x, 0, 0, 4, 2, 0), PIXELS * (np.arange(6) > 1)[:, None]),
    ],
)
def test_every_kind_of_image_gives_the_same_pixels(kind, transform, want):
    image = kind(PIXELS)
    result = transform(image)
    assert type(result) is type(image)
    np.testing.assert_array_equal(as_array(result), want)
    np.testing.assert_array_equal(as_array(image), PIXELS)


def test_warps(kind):
    needs_resampling(kind)
    clockwise, corners = np.rot90(SQUARE, -1), [(0, 0), (3, 0), (3, 3), (0, 3)]
    np.testing.assert_array_equal(as_array(T.affine(kind(SQUARE), 90, (0, 0), 1, 0)), clockwise)
    moved = as_array(T.perspective(kind(SQUARE), corners, np.add(corners, (1, 0)), fill=9))
    np.testing.assert_array_equal(moved[:, 1:], SQUARE[:, :3])
    assert (moved[:, 0] == 9).all()
    assert as_array(T.Resize(8)(kind(PIXELS))).shape == (8, 12, 3)
    assert as_array(T.RandomResizedCrop(3)(kind(PIXELS))).shape == (3, 3, 3)


@pytest.mark.parametrize("name", ["pillow", "tensor"])
def test_rotation_is_anticlockwise(name):
    turned = T.rotate(KINDS[name](PIXELS), 90, expand=True)
    np.testing.assert_array_equal(as_array(turned), np.rot90(PIXELS))


def test_the_hue_of_a_tensor_moves_round_the_wheel():
    got = as_array(T.adjust_hue(T.to_tensor(PIXELS), -0.3)).reshape(-1, 3)
    hsv = [colorsys.rgb_to_hsv(*pixel) for pixel in PIXELS.reshape(-1, 3) / 255]
    want = [colorsys.hsv_to_rgb((h - 0.3) % 1, s, v) for h, s, v in hsv]
    np.testing.assert_allclose(got, want, atol=1e-5)


def test_the_usual_pipelines_agree_and_pass_labels_through():
    tensor, label = T.Compose([T.ToTensor(), T.Normalize(0.5, 0.5)])((Image.fromarray(PIXELS), 7))
    array = T.Compose([T.Transpose(), T.Normalize([127.5], [127.5])])(PIXELS)
    assert (label, tensor.dtype, array.dtype) == (7, paddle.float32, np.float32)
    np.testing.assert_allclose(tensor, array, atol=1e-6)


def test_a_random_crop_follows_pythons_seed(kind):
    random.seed(3)
    top, left = random.randint(0, 2), random.randint(0, 4)
    random.seed(3)
    np.testing.assert_array_equal(
        as_array(T.RandomCrop(2)(kind(PIXELS))), PIXELS[top : top + 2, left : left + 2]
    )
    assert as_array(T.RandomCrop(7, pad_if_needed=True)(kind(PIXELS))).shape == (7, 7, 3)


def test_a_recorded_transform_draws_afresh_at_each_run(static):
    y = T.RandomCrop(1)(paddle.static.data("x", [1, 9, 9], "float32"))
    assert y.shape == [1, 1, 1]
    x = np.arange(81, dtype="float32").reshape(1, 9, 9)
    assert len({static(y, x=x).item() for _ in range(8)}) > 1


def test_brightness_takes_an_array_of_floats_as_bytes():
    assert T.adjust_brightness(np.float32([[10.7, 200]]), 1.5).tolist() == [[15, 255]]


def test_bad_input():
    with pytest.raises(AssertionError, match="scale"):
        T.RandomErasing(scale=0.5)
    with pytest.raises(ValueError, match="center"):
        T.RandomAffine(10, center=(1, 2, 3))
    with pytest.raises(TypeError, match="not list"):
        T.hflip([[1]])
    with pytest.raises(ValueError, match="cannot crop"):
        T.RandomCrop(5)(PIXELS)
    with pytest.raises(ValueError, match="hue"):
        T.HueTransform((0, 0.7))
