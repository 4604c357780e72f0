"""`paddle.dataset.wmt16`: readers of captions in English and German."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Sequence
from typing import Any

from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._formats import datasets as _files
from paddleshim._formats.datasets import Reader
from paddleshim.dataset import common

DATA_URL = "http://paddlemodels.bj.bcebos.com/wmt/wmt16.tar.gz"
DATA_MD5 = "0c38be43600334966403524a40dcd81e"
TOTAL_EN_WORDS, TOTAL_DE_WORDS = 11250, 19220
START_MARK, END_MARK, UNK_MARK = "<s>", "<e>", "<unk>"


def _pairs(archive: Any, part: str, lang: str) -> Iterator[list[list[str]]]:
    """The sentence in `lang`, and then the other."""
    check_choice("the language", lang, ("en", "de"))
    pairs = _files.sentence_pairs(_files.member(archive, f"wmt16/{part}"))
    return (pair if lang == "en" else pair[::-1] for pair in pairs)


def _vocabulary(archive: Any, lang: str, size: int) -> dict[str, int]:
    counts = collections.Counter(
        word for pair in _pairs(archive, "train", lang) for word in pair[0]
    )
    words = [START_MARK, END_MARK, UNK_MARK, *(word for word, _ in counts.most_common())]
    return _files.numbered(words[: min(size, TOTAL_EN_WORDS if lang == "en" else TOTAL_DE_WORDS)])


def _vocabularies(archive: Any, lang: str, sizes: Sequence[int]) -> Any:
    other = "de" if lang == "en" else "en"
    return _vocabulary(archive, lang, sizes[0]), _vocabulary(archive, other, sizes[1])


def _archive() -> str:
    return common.download(DATA_URL, "wmt16", DATA_MD5)


def _reader(part: str, lang: str, *sizes: int) -> Reader:
    check_choice("src_lang", lang, ("en", "de"))
    archive = _archive()
    ids = _vocabularies(archive, lang, sizes)
    return lambda: (_files.translation_sample(pair, ids) for pair in _pairs(archive, part, lang))


def train(src_dict_size: int, trg_dict_size: int, src_lang: str = "en") -> Reader:
    """A reader of the training set: the ids of a source, its target, and the next words."""
    return _reader("train", src_lang, src_dict_size, trg_dict_size)


def test(src_dict_size: int, trg_dict_size: int, src_lang: str = "en") -> Reader:
    """As `train`, of the test set."""
    return _reader("test", src_lang, src_dict_size, trg_dict_size)


def validation(src_dict_size: int, trg_dict_size: int, src_lang: str = "en") -> Reader:
    """As `train`, of the validation set."""
    return _reader("val", src_lang, src_dict_size, trg_dict_size)


def get_dict(lang: str, dict_size: int, reverse: bool = False) -> dict[Any, Any]:
    """The id of each of a language's commonest words, or with `reverse` the word for each id."""
    vocabulary = _vocabulary(_archive(), lang, dict_size)
    return _files.inverted(vocabulary) if reverse else vocabulary


export(globals())
