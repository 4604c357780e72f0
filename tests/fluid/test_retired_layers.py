"""The detection and sequence layers of `fluid`. Literal numbers are those of Paddle 2.6.2."""

import numpy as np
import pytest
import strictly
from numpy.testing import assert_allclose

import paddleshim as paddle
from paddleshim import fluid
from paddleshim.fluid import layers as L

f32 = np.float32
BOXES = f32([[0, 0, 2, 2], [1, 1, 4, 3], [2.5, 0, 3, 1], [1, 1, 1, 1]])
TOKENS, LENGTHS = np.array([[1, 1, 0, 1, 2], [0, 2, 2, 1, 1]]), np.array([[5], [3]])
LABELS = np.array([[2, 1, 1], [1, 2, 0]])
RAMP = np.arange(16, dtype=f32).reshape(1, 1, 4, 4)

CASES = {
    "iou": (
        lambda a, b: L.iou_similarity(a, b, False),
        [BOXES, BOXES[[0, 3]]],
        [f32([[1, 1 / 9], [4 / 17, 1 / 12], [1 / 11, 0], [1 / 9, 1]])],
    ),
    "anchors": (
        lambda x: L.anchor_generator(x, [32, 64], [0.5, 2], stride=[16.0, 8.0])[0][1, 1],
        [np.zeros((1, 1, 2, 2), f32)],
        [f32([[8, -4, 39, 27], [-8, -20, 55, 43], [16, -20, 31, 43], [8, -52, 39, 75]])],
    ),
    "roi_align has no half-pixel shift": (
        lambda x, boxes, counts: L.roi_align(x, boxes, rois_num=counts),
        [RAMP, BOXES[:1], np.int32([1])],
        [f32([[[[5]]]])],
    ),
    "focal loss": (
        lambda x, label, count: L.sigmoid_focal_loss(x, label, count),
        [np.zeros((3, 2), f32), np.int32([[2], [0], [-1]]), np.int32([2])],
        [f32([[0.75, 0.25], [0.75, 0.75], [0, 0]]) * f32(np.log(2) / 8)],
    ),
    "mean_iou": (
        lambda x, y: L.mean_iou(x, y, 4),
        [np.array([0, 0, 1, 2]), np.array([0, 1, 1, 2])],
        [f32([2 / 3]), np.int32([1, 1, 0, 0]), np.int32([1, 1, 1, 0])],
    ),
    "greedy decoding": (
        lambda x, lengths: L.ctc_greedy_decoder(x, 0, lengths, 9),
        [np.eye(3, dtype=f32)[TOKENS], LENGTHS],
        [np.array([[1, 1, 2, 9, 9], [2, 9, 9, 9, 9]]), np.array([[3], [1]])],
    ),
    "edit distance": (
        lambda x, y, m, n: L.edit_distance(x, y, False, None, m, n),
        [TOKENS, LABELS, LENGTHS, np.array([3, 2])],
        [f32([[3], [2]]), np.array([2])],
    ),
    "edit distance without a token": (
        lambda x, y, m, n: L.edit_distance(x, y, True, [0], m, n)[0],
        [TOKENS, LABELS, LENGTHS, np.array([3, 3])],
        [f32([[2 / 3], [1 / 2]])],
    ),
    "warpctc": (  # 3 of the 4 paths spell the label
        lambda x, y, m, n: L.warpctc(x, y, 0, False, m, n),
        [np.zeros((2, 1, 2), f32), np.int32([[1]]), np.array([2]), np.array([1])],
        [f32([[-np.log(0.75)]])],
    ),
    "position encoding": (
        lambda x: L.add_position_encoding(x, 2, 3),
        [np.ones((1, 2, 4), f32)],
        [f32([[[2, 2, 5, 5], [4.524413, 2.0003, 3.620907, 5]]])],
    ),
    "unique keeps the order": (
        L.unique_with_counts,
        [np.array([5, 2, 5, 9, 2, 5])],
        [np.array([5, 2, 9]), np.int32([0, 1, 0, 2, 1, 0]), np.int32([3, 2, 1])],
    ),
    "space_to_depth": (
        lambda x: L.space_to_depth(x, 2),
        [RAMP.reshape(1, 4, 2, 2)],
        [f32([0, 4, 1, 5, 8, 12, 9, 13, 2, 6, 3, 7, 10, 14, 11, 15]).reshape(1, 16, 1, 1)],
    ),
    "short side": (
        lambda x: L.image_resize_short(x, 4, "NEAREST"),
        [np.ones((1, 1, 3, 5), f32)],
        [np.ones((1, 1, 4, 7), f32)],
    ),
}


@pytest.mark.parametrize("recorded", [False, True], ids=["eager", "static"])
@pytest.mark.parametrize("name", CASES)
def test_results(request, name, recorded):
    function, arrays, wanted = CASES[name]
    if recorded:
        run, feed = request.getfixturevalue("static"), dict(zip("abcd", arrays, strict=False))
        inputs = [fluid.data(key, [-1, *x.shape[1:]], x.dtype) for key, x in feed.items()]
        found = run(paddle.utils.flatten(function(*inputs)), **feed)
    else:
        found = [x.numpy() for x in paddle.utils.flatten(function(*map(paddle.to_tensor, arrays)))]
    for result, expected in zip(found, wanted, strict=True):
        strictly.assert_allclose(result, expected, atol=1e-5)


def test_regions_need_counts_for_more_than_one_image():
    image, boxes = paddle.to_tensor(RAMP), paddle.to_tensor(BOXES[:1])
    assert L.roi_pool(image, boxes).item() == 10
    with pytest.raises(ValueError, match="boxes_num is needed"):
        L.roi_pool(image.tile([2, 1, 1, 1]), boxes)


def test_hsigmoid_pays_for_each_node_on_the_path(static):
    x, label = fluid.data("x", [None, 4]), fluid.data("label", [None, 1], "int64")
    loss = L.hsigmoid(x, label, 4, fluid.initializer.Constant(0.0))
    assert_allclose(static(loss, x=BOXES, label=np.arange(4)[:, None]), 2 * np.log(2), rtol=1e-6)


def test_deformable_conv_without_offsets_is_a_convolution(static):
    x, offset = fluid.data("x", [1, 1, 4, 4]), L.zeros([1, 18, 2, 2], "float32")
    y = L.deformable_conv(x, offset, None, 1, 3, param_attr="w", modulated=False)
    assert_allclose(*static([y, L.conv2d(x, 1, 3, param_attr="w")], x=RAMP), atol=1e-4)


def test_conv3d_transpose_takes_padding_before_stride():
    layer = fluid.Conv3DTranspose(2, 2, 3, 1, 2, groups=2, bias_attr=False)
    x = paddle.rand([1, 2, 2, 2, 2])
    wanted = paddle.nn.functional.conv3d_transpose(x, layer.weight, stride=2, padding=1, groups=2)
    assert_allclose(layer(x).numpy(), wanted.numpy())


def test_traced_layer_exports_for_any_batch(tmp_path):
    layer = fluid.Linear(4, 2, act="tanh")
    _, traced = fluid.dygraph.TracedLayer.trace(layer, [paddle.ones([1, 4])])
    traced.save_inference_model(str(tmp_path / "net"), feed=[0], fetch=[0])
    x = paddle.to_tensor(BOXES)
    assert_allclose(traced([x])[0], layer(x).numpy())
    assert_allclose(paddle.jit.load(str(tmp_path / "net"))(x).numpy(), layer(x).numpy(), atol=1e-6)
