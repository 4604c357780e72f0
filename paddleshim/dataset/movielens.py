"""`paddle.dataset.movielens`: readers of a million film ratings."""

from __future__ import annotations

import functools
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from paddleshim._core.namespace import export
from paddleshim._formats import datasets as _files
from paddleshim._formats.datasets import Reader
from paddleshim.dataset import common

URL = "https://dataset.bj.bcebos.com/movielens%2Fml-1m.zip"
MD5 = "c4d9eecfca2ab87c1945afe126590906"
age_table = [1, 18, 25, 35, 45, 50, 56]


@dataclass
class MovieInfo:
    """A film. Its title has no year."""

    index: int
    categories: list[str]
    title: str
    _catalogue: _Catalogue = field(repr=False, compare=False)

    def value(self) -> list[Any]:
        """Its id, the ids of its categories, and those of its title's words."""
        categories = [self._catalogue.categories[name] for name in self.categories]
        title = [self._catalogue.words[word] for word in self.title.lower().split()]
        return [self.index, categories, title]


@dataclass
class UserInfo:
    """A viewer. `age` indexes `age_table`."""

    index: int
    is_male: bool
    age: int
    job_id: int

    def value(self) -> list[int]:
        """The id, 0 for a man or 1 for a woman, the age group and the job."""
        return [self.index, int(not self.is_male), self.age, self.job_id]


class _Catalogue:
    """The tables in an archive. Words and categories are numbered in alphabetical order."""

    def __init__(self, archive: Any) -> None:
        self.archive = archive
        self.movies = {
            int(index): MovieInfo(
                int(index), kinds.split("|"), re.sub(r"\(\d+\)$", "", title), self
            )
            for index, title, kinds in self._table("movies")
        }
        self.users = {
            int(index): UserInfo(int(index), gender == "M", age_table.index(int(age)), int(job))
            for index, gender, age, job, _ in self._table("users")
        }
        films = self.movies.values()
        self.words = _files.numbered(sorted({w for f in films for w in f.title.lower().split()}))
        self.categories = _files.numbered(sorted({name for f in films for name in f.categories}))

    def _table(self, name: str) -> Iterator[list[str]]:
        with zipfile.ZipFile(self.archive) as zipped:
            lines = zipped.read(f"ml-1m/{name}.dat").splitlines()
        return (line.decode("latin1").strip().split("::") for line in lines)

    def ratings(self, is_test: bool, test_ratio: float, seed: int) -> Iterator[list[Any]]:
        """The viewer's values, the film's, and the rating from -3 to 5."""
        random = np.random.RandomState(seed)
        for user, movie, stars, _ in self._table("ratings"):
            if (random.random_sample() < test_ratio) == is_test:
                values = self.users[int(user)].value() + self.movies[int(movie)].value()
                yield [*values, [2 * float(stars) - 5]]


_parsed = functools.lru_cache(1)(_Catalogue)


def _catalogue() -> _Catalogue:
    return _parsed(common.download(URL, "movielens", MD5))


def train(rand_seed: int = 0, test_ratio: float = 0.1) -> Reader:
    """A reader of the training set: `UserInfo.value()`, `MovieInfo.value()` and `[rating]`."""
    return functools.partial(_catalogue().ratings, False, test_ratio, rand_seed)


def test(rand_seed: int = 0, test_ratio: float = 0.1) -> Reader:
    """As `train`, of the ratings that it leaves out."""
    return functools.partial(_catalogue().ratings, True, test_ratio, rand_seed)


def get_movie_title_dict() -> dict[str, int]:
    """The id of each word in a title."""
    return _catalogue().words


def movie_categories() -> dict[str, int]:
    """The id of each category."""
    return _catalogue().categories


def movie_info() -> dict[int, MovieInfo]:
    """The films, by id."""
    return _catalogue().movies


def user_info() -> dict[int, UserInfo]:
    """The viewers, by id."""
    return _catalogue().users


def max_movie_id() -> int:
    """The largest id of a film."""
    return max(movie_info())


def max_user_id() -> int:
    """The largest id of a viewer."""
    return max(user_info())


def max_job_id() -> int:
    """The largest id of a job."""
    return max(user.job_id for user in user_info().values())


export(globals())
