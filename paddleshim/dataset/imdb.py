"""`paddle.dataset.imdb`: readers of film reviews. Words are bytes, and 0 means positive."""

from __future__ import annotations

import collections
import re
import string
from collections.abc import Iterator, Mapping
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._formats import datasets as _files
from paddleshim._formats.datasets import Reader
from paddleshim.dataset import common

URL = "https://dataset.bj.bcebos.com/imdb%2FaclImdb_v1.tar.gz"
MD5 = "7c2ac02c03563afcf9b574c7e56c153a"

_PUNCTUATION = string.punctuation.encode()


def _reviews(archive: Any, pattern: Any) -> Iterator[tuple[str, list[bytes]]]:
    for name, text in _files.members(archive, re.compile(pattern).match):
        yield name, text.translate(None, _PUNCTUATION).lower().split()


def _labelled(part: str = "train|test") -> str:
    return rf"aclImdb/({part})/(pos|neg)/.*\.txt$"


def _vocabulary(archive: Any, pattern: Any, cutoff: int) -> dict[Any, int]:
    words = (word for _, review in _reviews(archive, pattern) for word in review)
    return _files.by_frequency(collections.Counter(words), cutoff)


def _samples(archive: Any, part: str, word_idx: Mapping[Any, int]) -> list[tuple[list[int], int]]:
    unknown = word_idx["<unk>"]
    samples = [
        ([word_idx.get(word, unknown) for word in review], int(name.split("/")[2] == "neg"))
        for name, review in _reviews(archive, _labelled(part))
    ]
    return sorted(samples, key=lambda sample: sample[1])


def _archive() -> str:
    return common.download(URL, "imdb", MD5)


def tokenize(pattern: Any) -> Iterator[list[bytes]]:
    """The words of each review whose path matches."""
    return (review for _, review in _reviews(_archive(), pattern))


def build_dict(pattern: Any, cutoff: int) -> dict[Any, int]:
    """Ids for the words seen more than `cutoff` times in the reviews whose path matches."""
    return _vocabulary(_archive(), pattern, cutoff)


def word_dict() -> dict[Any, int]:
    """Ids for the words seen more than 150 times."""
    return build_dict(_labelled(), 150)


def train(word_idx: Mapping[Any, int]) -> Reader:
    """A reader of the training set: word ids and a label, with the positive reviews first."""
    return _samples(_archive(), "train", word_idx).__iter__


def test(word_idx: Mapping[Any, int]) -> Reader:
    """As `train`, of the test set."""
    return _samples(_archive(), "test", word_idx).__iter__


export(globals())
