"""`paddle.text.datasets`: the corpora of `paddle.dataset`, as data sets of arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core.dtype import default_dtype, dtype_name
from paddleshim._core.namespace import export
from paddleshim._formats import datasets as _files
from paddleshim.dataset import common, conll05, imdb, imikolov, movielens, uci_housing, wmt14, wmt16
from paddleshim.io import Dataset


class _Samples(Dataset):
    """Gives each field of a sample in `data` as an array."""

    data: Any

    def __getitem__(self, idx: int) -> tuple[np.ndarray, ...]:
        return tuple(map(np.array, self.data[idx]))

    def __len__(self) -> int:
        return len(self.data)


class UCIHousing(_Samples):
    """Boston house prices: 13 centred and scaled features, and the price."""

    def __init__(self, data_file: Any = None, mode: str = "train", download: bool = True) -> None:
        self.mode, self.dtype = (
            _files.choice("mode", mode, "train", "test"),
            dtype_name(default_dtype()),
        )
        source = uci_housing.URL, "uci_housing", uci_housing.MD5
        self.data_file = common._located(data_file, *source, download)
        self.data = uci_housing._rows(self.data_file, self.mode)

    def __getitem__(self, idx: int) -> tuple[np.ndarray, ...]:
        row = self.data[idx].astype(self.dtype)
        return row[:-1], row[-1:]


class Imdb(Dataset):
    """Film reviews as word ids, each with `[0]` if it is positive and `[1]` if not."""

    def __init__(
        self, data_file: Any = None, mode: str = "train", cutoff: int = 150, download: bool = True
    ) -> None:
        self.mode = _files.choice("mode", mode, "train", "test")
        self.data_file = common._located(data_file, imdb.URL, "imdb", imdb.MD5, download)
        self.word_idx = imdb._vocabulary(self.data_file, imdb._labelled(), cutoff)
        samples = imdb._samples(self.data_file, self.mode, self.word_idx)
        self.docs, self.labels = [ids for ids, _ in samples], [label for _, label in samples]

    def __getitem__(self, idx: int) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.docs[idx], "int64"), np.array([self.labels[idx]])

    def __len__(self) -> int:
        return len(self.docs)


class Imikolov(_Samples):
    """The Penn Treebank: runs of `window_size` ids, or with "SEQ" sentences and next words."""

    def __init__(
        self,
        data_file: Any = None,
        data_type: str = "NGRAM",
        window_size: int = -1,
        mode: str = "train",
        min_word_freq: int = 50,
        download: bool = True,
    ) -> None:
        self.data_type = _files.choice("data_type", data_type, "NGRAM", "SEQ")
        self.mode = _files.choice("mode", mode, "train", "test")
        self.window_size, self.min_word_freq = window_size, min_word_freq
        self.data_file = common._located(
            data_file, imikolov.URL, "imikolov", imikolov.MD5, download
        )
        self.word_idx = imikolov._vocabulary(self.data_file, min_word_freq)
        form = window_size, getattr(imikolov.DataType, self.data_type)
        self.data = list(imikolov._samples(self.data_file, self.mode, self.word_idx, *form))


class Movielens(_Samples):
    """A viewer's id, gender, age and job, a film's id, categories and title, and a rating."""

    def __init__(
        self,
        data_file: Any = None,
        mode: str = "train",
        test_ratio: float = 0.1,
        rand_seed: int = 0,
        download: bool = True,
    ) -> None:
        self.mode = _files.choice("mode", mode, "train", "test")
        self.test_ratio, self.rand_seed = test_ratio, rand_seed
        source = movielens.URL, "sentiment", movielens.MD5  # the folder that Paddle uses
        self.data_file = common._located(data_file, *source, download)
        tables = movielens._Catalogue(self.data_file)
        self.movie_info, self.user_info = tables.movies, tables.users
        self.movie_title_dict, self.categories_dict = tables.words, tables.categories
        rows = tables.ratings(self.mode == "test", test_ratio, rand_seed)
        self.data = [[*([number] for number in row[:5]), *row[5:]] for row in rows]


class Conll05st(_Samples):
    """Sentences and their semantic roles, with the fields of `paddle.dataset.conll05.test`."""

    def __init__(
        self,
        data_file: Any = None,
        word_dict_file: Any = None,
        verb_dict_file: Any = None,
        target_dict_file: Any = None,
        emb_file: Any = None,
        download: bool = True,
    ) -> None:
        def locate(path: Any, kind: str) -> Any:
            url, md5 = getattr(conll05, f"{kind}_URL"), getattr(conll05, f"{kind}_MD5")
            return common._located(path, url, "conll05st", md5, download)

        self.data_file, self.emb_file = locate(data_file, "DATA"), locate(emb_file, "EMB")
        self.word_dict = conll05.load_dict(locate(word_dict_file, "WORDDICT"))
        self.predicate_dict = conll05.load_dict(locate(verb_dict_file, "VERBDICT"))
        self.label_dict = conll05.load_label_dict(locate(target_dict_file, "TRGDICT"))
        propositions = conll05._propositions(self.data_file)
        self.data = [conll05._features(item, *self.get_dict()) for item in propositions]

    def get_dict(self) -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
        """The ids of the words, of the verbs and of the tags."""
        return self.word_dict, self.predicate_dict, self.label_dict

    def get_embedding(self) -> Any:
        """The path of a file of word vectors."""
        return self.emb_file


def _check_sizes(*sizes: int) -> None:
    if min(sizes) <= 0:
        raise AssertionError("the size of each dictionary must be given, and be positive")


class WMT14(_Samples):
    """Translations: the ids of a source, its target, and the target's next words."""

    def __init__(
        self, data_file: Any = None, mode: str = "train", dict_size: int = -1, download: bool = True
    ) -> None:
        _check_sizes(dict_size)
        self.mode, self.dict_size = _files.choice("mode", mode, "train", "test", "gen"), dict_size
        source = wmt14.URL_TRAIN, "wmt14", wmt14.MD5_TRAIN
        self.data_file = common._located(data_file, *source, download)
        self.src_dict, self.trg_dict = wmt14._vocabularies(self.data_file, dict_size)
        self.data = list(wmt14._samples(self.data_file, self.mode, dict_size))

    def get_dict(self, reverse: bool = False) -> tuple[dict[Any, Any], ...]:
        """The source's and the target's id for each word, or with `reverse` word for each id."""
        vocabularies = self.src_dict, self.trg_dict
        return tuple(map(_files.inverted, vocabularies)) if reverse else vocabularies


class WMT16(_Samples):
    """Captions translated from `lang`, which is "en" or "de", with the fields of `WMT14`."""

    def __init__(
        self,
        data_file: Any = None,
        mode: str = "train",
        src_dict_size: int = -1,
        trg_dict_size: int = -1,
        lang: str = "en",
        download: bool = True,
    ) -> None:
        _check_sizes(src_dict_size, trg_dict_size)
        self.mode, self.lang = _files.choice("mode", mode, "train", "test", "val"), lang
        source = wmt16.DATA_URL, "wmt16", wmt16.DATA_MD5
        self.data_file = common._located(data_file, *source, download)
        ids = wmt16._vocabularies(self.data_file, lang, (src_dict_size, trg_dict_size))
        self.src_dict, self.trg_dict = ids
        self.src_dict_size, self.trg_dict_size = map(len, ids)
        pairs = wmt16._pairs(self.data_file, self.mode, lang)
        self.data = [_files.translation_sample(pair, ids) for pair in pairs]

    def get_dict(self, lang: str, reverse: bool = False) -> dict[Any, Any]:
        """A language's id for each word, or with `reverse` its word for each id."""
        vocabulary = self.src_dict if lang == self.lang else self.trg_dict
        return _files.inverted(vocabulary) if reverse else vocabulary


export(globals())
