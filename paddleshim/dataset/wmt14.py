"""`paddle.dataset.wmt14`: readers of a part of the WMT 2014 translation task."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._formats import datasets as _files
from paddleshim._formats.datasets import Reader
from paddleshim.dataset import common

URL_TRAIN = "http://paddlemodels.bj.bcebos.com/wmt/wmt14.tgz"
MD5_TRAIN = "0791583d57d5beb693b9414c5b36798c"
START, END, UNK, UNK_IDX = "<s>", "<e>", "<unk>", 2

_LONGEST = 80


def _vocabularies(archive: Any, size: int) -> tuple[dict[str, int], dict[str, int]]:
    source, target = (
        _files.numbered(
            line.strip().decode() for line in _files.member(archive, name).splitlines()[:size]
        )
        for name in ("src.dict", "trg.dict")
    )
    return source, target


def _samples(archive: Any, part: str, size: int) -> Iterator[Any]:
    vocabularies = _vocabularies(archive, size)
    for _, text in _files.members(archive, lambda name: name.endswith(f"{part}/{part}")):
        for pair in _files.sentence_pairs(text):
            if len(pair[0]) + 2 <= _LONGEST and len(pair[1]) <= _LONGEST:
                yield _files.translation_sample(pair, vocabularies)


def _archive() -> str:
    return common.download(URL_TRAIN, "wmt14", MD5_TRAIN)


def train(dict_size: int) -> Reader:
    """A reader of the training set: the ids of a source, its target, and the next words."""
    return functools.partial(_samples, _archive(), "train", dict_size)


def test(dict_size: int) -> Reader:
    """As `train`, of the test set."""
    return functools.partial(_samples, _archive(), "test", dict_size)


def gen(dict_size: int) -> Reader:
    """As `train`, of the sentences that are kept for generation."""
    return functools.partial(_samples, _archive(), "gen", dict_size)


def get_dict(dict_size: int, reverse: bool = True) -> tuple[dict[Any, Any], ...]:
    """The source's and the target's word for each id, or without `reverse` id for each word."""
    vocabularies = _vocabularies(_archive(), dict_size)
    return tuple(map(_files.inverted, vocabularies)) if reverse else vocabularies


export(globals())
