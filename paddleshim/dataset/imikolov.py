"""`paddle.dataset.imikolov`: readers of the Penn Treebank. Words are bytes, marks are str."""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._formats import datasets as _files
from paddleshim._formats.datasets import Reader
from paddleshim.dataset import common

URL = "https://dataset.bj.bcebos.com/imikolov%2Fsimple-examples.tgz"
MD5 = "30177ea32e27c525793142b6bf2c8e2d"


class DataType:
    """What a sample is: `n` words in a row, or a sentence and the same one step later."""

    NGRAM, SEQ = 1, 2


def _sentences(archive: Any, part: str) -> Iterator[list[Any]]:
    for line in _files.member(archive, f"data/ptb.{part}.txt").splitlines():
        yield ["<s>", *line.split(), "<e>"]


def _vocabulary(archive: Any, cutoff: int) -> dict[Any, int]:
    sentences = itertools.chain(_sentences(archive, "train"), _sentences(archive, "valid"))
    return _files.by_frequency(collections.Counter(itertools.chain(*sentences)), cutoff)


def _samples(
    archive: Any, part: str, word_idx: Mapping[Any, int], n: int, data_type: int
) -> Iterator[tuple[Any, ...]]:
    if data_type != DataType.SEQ and (data_type != DataType.NGRAM or n < 0):
        raise AssertionError(f"the data type must be SEQ, or NGRAM with a window size, not {n}")
    for sentence in _sentences(archive, part):
        ids = [word_idx.get(word, word_idx["<unk>"]) for word in sentence]
        if data_type == DataType.NGRAM:
            yield from (tuple(ids[start : start + n]) for start in range(len(ids) - n + 1))
        elif not 0 < n < len(ids) - 1:
            yield ids[:-1], ids[1:]


def _archive() -> str:
    return common.download(URL, "imikolov", MD5)


def build_dict(min_word_freq: int = 50) -> dict[Any, int]:
    """Ids for the words seen more than `min_word_freq` times."""
    return _vocabulary(_archive(), min_word_freq)


def train(word_idx: Mapping[Any, int], n: int, data_type: int = DataType.NGRAM) -> Reader:
    """A reader of the training set's n-grams, or of its sentences of at most `n` steps."""
    return functools.partial(_samples, _archive(), "train", word_idx, n, data_type)


def test(word_idx: Mapping[Any, int], n: int, data_type: int = DataType.NGRAM) -> Reader:
    """As `train`, of the validation set."""
    return functools.partial(_samples, _archive(), "valid", word_idx, n, data_type)


export(globals())
