"""The quick ways to merge, read and store rows give what torch's own operators do."""

import pytest
import torch

from paddleshim._core import table_rows

DTYPES = [torch.float32, torch.float64, torch.bfloat16]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("count", "height"), [(0, 4), (1, 1), (64, 5), (300, 2**40)])
def test_merging_is_coalescing(dtype, count, height):
    random = torch.Generator().manual_seed(count)
    ids = torch.randint(height, (1, count), generator=random)
    values = torch.randint(-3, 4, (3, count), generator=random).to(dtype).T
    grad = torch.sparse_coo_tensor(ids, values, (height, 3), check_invariants=True)
    found, expected = table_rows.merged(grad), grad.coalesce()
    assert found.shape == grad.shape
    torch.testing.assert_close(found.indices(), expected.indices())
    torch.testing.assert_close(found.values(), expected.values())


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("transposed", [False, True])
def test_rows_are_read_and_stored(dtype, transposed):
    table = torch.arange(16, dtype=dtype).reshape(4, 4)
    table, rows = table.T if transposed else table, torch.tensor([3, 0])
    expected = table.clone()
    expected[rows] *= 2
    table_rows.store_(table, rows, table_rows.read(table, rows) * 2)
    torch.testing.assert_close(table, expected)
