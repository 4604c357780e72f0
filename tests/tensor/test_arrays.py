"""Tensor arrays where a list of tensors is expected."""

import paddleshim as paddle


def test_an_array_can_be_appended_to_and_joined(static):
    array = paddle.tensor.create_array("float32")
    for value in (1.0, 2.0):
        array.append(paddle.full([2], value))
    joined = [paddle.concat(array), paddle.stack(array, 1)]
    results = paddle.static.Executor().run(fetch_list=joined)
    assert [result.tolist() for result in results] == [[1, 1, 2, 2], [[1, 2], [1, 2]]]
