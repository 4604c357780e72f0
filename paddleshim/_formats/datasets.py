"""What the data sets share: finding their files, reading archives, and numbering words."""

from __future__ import annotations

import pickle
import tarfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, BinaryIO, TypeAlias

from paddleshim._formats.damage import reading
from paddleshim._formats.plain_data import UntrustedError
from paddleshim._formats.unpickler import Unpickler

#: A function that starts a pass over a data set.
Reader: TypeAlias = Callable[[], Iterable[Any]]


def choice(name: str, value: str, *choices: str) -> str:
    """The one of `choices` that `value` spells in either case."""
    for known in choices:
        if value.lower() == known.lower():
            return known
    raise AssertionError(f"{name} should be one of {list(choices)}, but received {value!r}")


def members(archive: Any, wanted: Callable[[str], Any]) -> Iterator[tuple[str, bytes]]:
    """The name and content of the wanted files of a tar file, in one pass over it."""
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile() and wanted(member.name):
                yield member.name, content(tar, member)


def content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    """The bytes of a plain file in a tar file."""
    file = tar.extractfile(member)
    assert file is not None
    return file.read()


def member(archive: Any, ending: str) -> bytes:
    """The content of the first file in a tar file whose name has this ending."""
    for _, found in members(archive, lambda name: name.endswith(ending)):
        return found
    raise ValueError(f"{archive} has no file {ending}, so it is not this data set's archive")


def unpickle(file: BinaryIO) -> Any:
    """Load plain containers and arrays. A data file gets no chance to run code."""
    with reading(file) as source:
        try:
            return Unpickler(source).load()
        except UntrustedError:  # its advice is about checkpoints
            raise pickle.UnpicklingError("a data set may hold only containers and arrays") from None


def numbered(words: Iterable[Any]) -> dict[Any, int]:
    """The position of each word."""
    return {word: index for index, word in enumerate(words)}


def inverted(vocabulary: Mapping[Any, int]) -> dict[int, Any]:
    """The word of each id."""
    return {index: word for word, index in vocabulary.items()}


def by_frequency(counts: Mapping[Any, int], cutoff: int) -> dict[Any, int]:
    """Ids for the words seen more than `cutoff` times, commonest first, and then for "<unk>"."""

    def rank(word: str | bytes) -> tuple[int, bytes]:
        return -counts[word], word.encode() if isinstance(word, str) else word

    common = sorted((word for word in counts if counts[word] > cutoff), key=rank)
    return numbered([*common, "<unk>"])


def sentence_pairs(text: bytes) -> Iterator[list[list[str]]]:
    """The words of each line that has two sentences, with a tab between them."""
    for line in text.decode().split("\n"):
        if len(sentences := line.strip().split("\t")) == 2:
            yield [sentence.split() for sentence in sentences]


def translation_sample(
    pair: list[list[str]], vocabularies: tuple[Mapping[str, int], Mapping[str, int]]
) -> tuple[list[int], list[int], list[int]]:
    """The ids of a source, and those of its target as a decoder's input and as its output."""
    source, target = (
        [vocabulary.get(word, 2) for word in ("<s>", *words, "<e>")]  # 2 is "<unk>"
        for words, vocabulary in zip(pair, vocabularies, strict=True)
    )
    return source, target[:-1], target[1:]
