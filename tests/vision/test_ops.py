"""What the table of detection operators cannot say."""

import numpy as np
import pytest
import torch
from PIL import Image

import paddleshim as paddle
from paddleshim.vision import ops

BOXES = np.float32([[0, 0, 2, 2], [0, 0, 2, 3], [5, 5, 6, 6], [8, 8, 9, 9]])


def test_top_k_counts_without_categories():
    boxes, scores = paddle.to_tensor(BOXES), paddle.to_tensor([0.5, 0.9, 0.1, 0.7])
    assert ops.nms(boxes, 0.5, scores, top_k=2).tolist() == [1, 3]
    assert ops.nms(boxes[:0]).tolist() == []


def test_boxes_that_share_a_cell_both_pull_on_it():
    truth = paddle.to_tensor([[[0.3, 0.3, 0.4, 0.5], [0.4, 0.2, 0.5, 0.4]]], "float64")
    labels = paddle.to_tensor([[0, 1]], "int32")

    def loss(x):
        return paddle.to_torch(
            ops.yolo_loss(paddle.from_torch(x), truth, labels, [9, 9], [0], 2, 0.7, 8)
        )

    assert torch.autograd.gradcheck(
        loss, paddle.to_torch(paddle.randn([1, 7, 2, 2], "float64")).requires_grad_()
    )


def test_a_box_below_a_pixel_sends_its_gradient_where_it_sampled():
    x = paddle.zeros([1, 1, 2, 2]).requires_grad_()
    box = paddle.to_tensor([[0.5, 0.5, 0.7, 0.7]])
    ops.roi_align(x, box, paddle.to_tensor([1]), 1).backward()
    np.testing.assert_allclose(x.grad.flatten(), [0.81, 0.09, 0.09, 0.01], rtol=1e-5)


@pytest.mark.parametrize("layer", [ops.RoIAlign, ops.RoIPool, ops.PSRoIPool])
def test_regions(layer):
    x, boxes, pool = paddle.ones([2, 4, 10, 10]).requires_grad_(), paddle.to_tensor(BOXES), layer(2)
    np.testing.assert_allclose(pool(x, boxes, paddle.to_tensor([3, 1])), 1, rtol=1e-6)
    pool(x, boxes[:0], paddle.to_tensor([0, 0])).sum().backward()
    assert not x.grad.any()
    with pytest.raises(ValueError, match="4 boxes"):
        pool(x, boxes, paddle.to_tensor([3, 2]))
    with pytest.raises(ValueError, match="boxes_num"):
        pool(x, boxes, None)


def test_unmoved_taps_give_a_convolution():
    layer, x = ops.DeformConv2D(4, 6, 3, padding=1, groups=2), paddle.randn([2, 4, 5, 5])
    wanted = paddle.nn.functional.conv2d(x, layer.weight, layer.bias, padding=1, groups=2)
    np.testing.assert_allclose(layer(x, paddle.zeros([2, 18, 5, 5])), wanted, atol=1e-2)
    assert layer(x[:0], paddle.zeros([0, 18, 5, 5])).shape == [0, 6, 5, 5]
    with pytest.raises(ValueError, match="offset"):
        layer(x, paddle.zeros([2, 9, 5, 5]))


def test_a_jpeg_is_read_and_decoded(tmp_path):
    Image.new("RGB", (5, 3), (200, 100, 50)).save(tmp_path / "image.jpg")
    data = ops.read_file(str(tmp_path / "image.jpg"))
    assert bytes(data.numpy()) == (tmp_path / "image.jpg").read_bytes()
    np.testing.assert_allclose(ops.decode_jpeg(data).numpy()[:, 2, 4], [200, 100, 50], atol=2)
    assert ops.decode_jpeg(data, "gray").shape == [1, 3, 5]
    with pytest.raises(ValueError, match="not a JPEG"):
        ops.decode_jpeg(data[5:])
