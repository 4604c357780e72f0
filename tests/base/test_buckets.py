import paddleshim as paddle


def test_groups_fill_by_dtype_up_to_each_limit():
    dtypes = ["float32", "float64", "float32", "float32", "float32", "float32"]
    tensors = [paddle.ones([25], dtype) for dtype in dtypes]
    sparse = [False, False, False, True, False, False]
    groups = paddle.base.core.eager_assign_group_by_size(tensors, sparse, [100, 200])
    assert groups == [[0], [1], [2, 4], [3], [5]]
