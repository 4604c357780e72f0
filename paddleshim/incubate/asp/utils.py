"""Masks that keep the largest elements of each run, or of each square, of a matrix."""

from __future__ import annotations

import enum
import functools
import itertools
from collections.abc import Callable

import numpy as np

from paddleshim._core.namespace import export


class MaskAlgo(enum.Enum):
    """Prune along rows; or along rows and columns, greedily or by trying every pattern."""

    MASK_1D = "get_mask_1d"
    MASK_2D_GREEDY = "get_mask_2d_greedy"
    MASK_2D_BEST = "get_mask_2d_best"


class CheckMethod(enum.Enum):
    """Check along rows, or along rows and columns."""

    CHECK_1D = "check_mask_1d"
    CHECK_2D = "check_mask_2d"

    @staticmethod
    def get_checking_method(mask_algo: MaskAlgo) -> CheckMethod:
        """The check that an algorithm's masks pass."""
        return CheckMethod.CHECK_1D if mask_algo is MaskAlgo.MASK_1D else CheckMethod.CHECK_2D


def calculate_density(x: np.ndarray) -> float:
    """The share of the elements that are not zero."""
    x = np.asarray(x)
    return float(np.count_nonzero(x) / x.size)


def _tiles(matrix: np.ndarray, height: int, width: int) -> np.ndarray:
    """The magnitudes, padded with zeros, as `[down, across, height, width]`."""
    matrix = np.abs(np.atleast_2d(matrix))
    padded = np.pad(matrix, [(0, -len(matrix) % height), (0, -matrix.shape[1] % width)])
    return padded.reshape(len(padded) // height, height, -1, width).swapaxes(1, 2)


def _mask(
    matrix: np.ndarray, height: int, width: int, choose: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    tiles = _tiles(matrix, height, width)
    kept = choose(tiles.reshape(-1, height * width)).reshape(tiles.shape).swapaxes(1, 2)
    return kept.reshape(len(tiles) * height, -1)[: len(matrix), : matrix.shape[1]].astype(
        matrix.dtype
    )


def get_mask_1d(mat: np.ndarray, n: int, m: int) -> np.ndarray:
    """Zeros at the `n` smallest of every `m` elements of a row."""
    return _mask(mat, 1, m, lambda runs: runs.argsort(1, kind="stable").argsort(1) >= n)


def get_mask_2d_greedy(mat: np.ndarray, n: int, m: int) -> np.ndarray:
    """Ones at the largest elements of each square, while their row and column have under `n`."""

    def choose(squares: np.ndarray) -> np.ndarray:
        kept, each = np.zeros((len(squares), m, m), bool), np.arange(len(squares))
        for places in squares.argsort(1, kind="stable").T[::-1]:
            rows, columns = np.divmod(places, m)
            taken = np.maximum(kept[each, rows].sum(1), kept[each, :, columns].sum(1))
            kept[each, rows, columns] = taken < n
        return kept

    return _mask(mat, m, m, choose)


@functools.cache
def _patterns(n: int, m: int) -> np.ndarray:
    """Every square with `n` ones in each row and column, flattened."""
    rows = [row for row in itertools.product((0, 1), repeat=m) if sum(row) == n]
    squares = np.array(list(itertools.product(rows, repeat=m)))
    return squares[(squares.sum(1) == n).all(1)].reshape(-1, m * m)


def get_mask_2d_best(mat: np.ndarray, n: int, m: int) -> np.ndarray:
    """For each square, the pattern of `n` ones in each row and column that keeps the most."""
    patterns = _patterns(n, m)
    return _mask(mat, m, m, lambda squares: patterns[(squares @ patterns.T).argmax(1)])


def check_mask_1d(mat: np.ndarray, n: int, m: int) -> bool:
    """Whether every `m` elements of a row have `n` zeros or more."""
    return bool((np.count_nonzero(_tiles(mat, 1, m), -1) <= m - n).all())


def check_mask_2d(mat: np.ndarray, n: int, m: int) -> bool:
    """Whether that holds of the columns too."""
    return check_mask_1d(mat, n, m) and check_mask_1d(np.transpose(mat), n, m)


def _rows_last(tensor: np.ndarray) -> np.ndarray:
    """A view whose last axis is the one to prune along: for filters, the third."""
    if not 1 <= tensor.ndim <= 4:
        raise ValueError(f"a tensor of the shape {list(tensor.shape)} cannot be pruned")
    return tensor.swapaxes(2, 3) if tensor.ndim == 4 else tensor


def create_mask(
    tensor: np.ndarray, func_name: MaskAlgo = MaskAlgo.MASK_1D, n: int = 2, m: int = 4
) -> np.ndarray:
    """The mask of a tensor of up to four axes."""
    view = _rows_last(tensor)
    mask = globals()[MaskAlgo(func_name).value](view.reshape(-1, view.shape[-1]), n, m)
    return _rows_last(mask.reshape(view.shape))


def check_sparsity(
    tensor: np.ndarray, func_name: CheckMethod = CheckMethod.CHECK_1D, n: int = 2, m: int = 4
) -> bool:
    """Whether a tensor of up to four axes is pruned."""
    view = _rows_last(tensor)
    return globals()[CheckMethod(func_name).value](view.reshape(-1, view.shape[-1]), n, m)


export(globals())
