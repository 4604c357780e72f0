"""`paddle.dataset.conll05`: a reader of the test set for labelling semantic roles."""

from __future__ import annotations

import gzip
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._formats import datasets as _files
from paddleshim._formats.datasets import Reader
from paddleshim.dataset import common

_HOME = "http://paddlemodels.bj.bcebos.com/conll05st"
DATA_URL, DATA_MD5 = f"{_HOME}/conll05st-tests.tar.gz", "387719152ae52d60422c016e92a742fc"
WORDDICT_URL, WORDDICT_MD5 = f"{_HOME}%2FwordDict.txt", "ea7fb7d4c75cc6254716f0177a506baa"
VERBDICT_URL, VERBDICT_MD5 = f"{_HOME}%2FverbDict.txt", "0d2977293bbb6cbefab5b0f97db1e77c"
TRGDICT_URL, TRGDICT_MD5 = f"{_HOME}%2FtargetDict.txt", "d8c7f03ceb5fc2e5a0fa7503a4353751"
EMB_URL, EMB_MD5 = f"{_HOME}%2Femb", "bf436eb0faa1f6f9103017f8be57cdb7"
UNK_IDX = 0

_Proposition = tuple[Sequence[str], str, list[str]]


def load_dict(filename: Any) -> dict[str, int]:
    """The line number of each word in a file."""
    with open(filename, encoding="utf-8") as file:
        return _files.numbered(line.strip() for line in file)


def load_label_dict(filename: Any) -> dict[str, int]:
    """Ids for the beginning and the inside of each role, in alphabetical order, and then "O"."""
    roles = sorted({tag[2:] for tag in load_dict(filename) if tag.startswith(("B-", "I-"))})
    return _files.numbered([*(f"{place}-{role}" for role in roles for place in "BI"), "O"])


def _tags(brackets: Iterable[str]) -> Iterator[str]:
    """From a column such as `(A0*`, `*)`, `*` to "B-A0", "I-A0", "O"."""
    role = None
    for mark in brackets:
        opened = mark.partition("*")[0][1:]
        role = opened or role
        yield f"{'B' if opened else 'I'}-{role}" if role else "O"
        role = None if mark.endswith(")") else role


def _propositions(archive: Any) -> Iterator[_Proposition]:
    """For each verb of each sentence: the sentence's words, the verb, and each word's tag."""
    words, props = (
        gzip.decompress(_files.member(archive, f"test.wsj.{kind}.gz")).decode().splitlines()
        for kind in ("words", "props")
    )
    rows = ([*word.split(), *line.split()] for word, line in zip(words, props, strict=True))
    for filled, group in itertools.groupby(rows, bool):
        if filled:
            sentence, verbs, *columns = zip(*group, strict=True)
            for verb, column in zip((v for v in verbs if v != "-"), columns, strict=False):
                yield sentence, verb, list(_tags(column))


def _features(proposition: _Proposition, *dictionaries: Mapping[str, int]) -> tuple[Any, ...]:
    (sentence, verb, tags), (words, verbs, labels) = proposition, dictionaries
    at, length = tags.index("B-V"), len(sentence)
    ids = [words.get(word, UNK_IDX) for word in ("bos", "bos", *sentence, "eos", "eos")]
    repeated = ([index] * length for index in (*ids[at : at + 5], verbs.get(verb)))
    near = [int(abs(position - at) <= 2) for position in range(length)]
    return ids[2:-2], *repeated, near, [labels.get(tag) for tag in tags]


def get_dict() -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
    """The ids of the words, of the verbs and of the tags."""
    return (
        load_dict(common.download(WORDDICT_URL, "conll05st", WORDDICT_MD5)),
        load_dict(common.download(VERBDICT_URL, "conll05st", VERBDICT_MD5)),
        load_label_dict(common.download(TRGDICT_URL, "conll05st", TRGDICT_MD5)),
    )


def get_embedding() -> str:
    """The path of a file of word vectors."""
    return common.download(EMB_URL, "conll05st", EMB_MD5)


def test() -> Reader:
    """A reader of nine lists: words, the five words round the verb, the verb, a mark and tags."""
    dictionaries, archive = get_dict(), common.download(DATA_URL, "conll05st", DATA_MD5)
    return lambda: (_features(item, *dictionaries) for item in _propositions(archive))


export(globals())
