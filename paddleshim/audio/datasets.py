"""`paddle.audio.datasets`: labelled recordings, split into folds."""

from __future__ import annotations

import csv
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from paddleshim._core.namespace import export
from paddleshim.audio import features
from paddleshim.audio.backends.backend import load
from paddleshim.dataset import common
from paddleshim.io import Dataset
from paddleshim.utils.download import get_path_from_url

_FEATURES = {
    "raw": None,
    "spectrogram": features.Spectrogram,
    "melspectrogram": features.MelSpectrogram,
    "logmelspectrogram": features.LogMelSpectrogram,
    "mfcc": features.MFCC,
}


class AudioClassificationDataset(Dataset):
    """The samples or features of each file, and its label. Keywords go to the feature's layer."""

    def __init__(
        self,
        files: list[str],
        labels: list[int],
        feat_type: str = "raw",
        sample_rate: int | None = None,
        **kwargs: Any,
    ) -> None:
        if feat_type not in _FEATURES:
            raise RuntimeError(f"feat_type must be one of {list(_FEATURES)}, not {feat_type!r}")
        self.files, self.labels, self.sample_rate = files, labels, sample_rate
        self.feat_type, self.feat_config = feat_type, kwargs

    def __getitem__(self, idx: int) -> tuple[Any, int]:
        waveform, self.sample_rate = load(self.files[idx])
        if layer := _FEATURES[self.feat_type]:
            rate = {} if layer is features.Spectrogram else {"sr": self.sample_rate}
            waveform = layer(**rate, **self.feat_config)(waveform)
        return waveform.squeeze(0), self.labels[idx]

    def __len__(self) -> int:
        return len(self.files)


def _unpacked(name: str, archive: Mapping[str, str]) -> str:
    """The path of a file or folder of the archive, which is fetched unless that is in the cache."""
    path = os.path.join(common.DATA_HOME, name)
    if not os.path.exists(path):
        get_path_from_url(archive["url"], common.DATA_HOME, archive["md5"])
    if not os.path.exists(path):
        raise FileNotFoundError(f"{archive['url']} holds no {name}")
    return path


def _part(
    rows: Iterable[tuple[str, int, int]], mode: str, split: int
) -> tuple[list[str], list[int]]:
    """Of `(file, label, fold)` rows, those of the fold `split`, or for training the others."""
    chosen = [row for row in rows if (row[2] != split) == (mode == "train")]
    return [row[0] for row in chosen], [row[1] for row in chosen]


def _check_split(split: int, folds: int) -> None:
    if not isinstance(folds, int) or split not in range(1, folds + 1):
        raise AssertionError(f"split must be one of the folds 1 to {folds}, but it is {split}")


class ESC50(AudioClassificationDataset):
    """Five seconds each of 50 everyday sounds. "train" has the four folds other than `split`."""

    archive = {
        "url": "https://paddleaudio.bj.bcebos.com/datasets/ESC-50-master.zip",
        "md5": "7771e4b9d86d0945acce719c7a59305a",
    }
    label_list = (  # noqa: SIM905
        "Dog;Rooster;Pig;Cow;Frog;Cat;Hen;Insects (flying);Sheep;Crow;"
        "Rain;Sea waves;Crackling fire;Crickets;Chirping birds;Water drops;Wind;Pouring water;"
        "Toilet flush;Thunderstorm;Crying baby;Sneezing;Clapping;Breathing;Coughing;Footsteps;"
        "Laughing;Brushing teeth;Snoring;Drinking, sipping;Door knock;Mouse click;Keyboard typing;"
        "Door, wood creaks;Can opening;Washing machine;Vacuum cleaner;Clock alarm;Clock tick;"
        "Glass breaking;Helicopter;Chainsaw;Siren;Car horn;Engine;Train;Church bells;Airplane;"
        "Fireworks;Hand saw"
    ).split(";")
    meta, audio_path = "ESC-50-master/meta/esc50.csv", "ESC-50-master/audio"

    def __init__(
        self,
        mode: str = "train",
        split: int = 1,
        feat_type: str = "raw",
        archive: dict[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        _check_split(split, 5)
        self.archive = archive or self.archive
        folder = _unpacked(self.audio_path, self.archive)
        with open(_unpacked(self.meta, self.archive), newline="", encoding="utf-8") as file:
            rows = [
                (os.path.join(folder, row["filename"]), int(row["target"]), int(row["fold"]))
                for row in csv.DictReader(file)
            ]
        super().__init__(*_part(rows, mode, split), feat_type, **kwargs)


class TESS(AudioClassificationDataset):
    """Words spoken with seven emotions. The files are dealt to the folds in order of path."""

    archive = {
        "url": "https://bj.bcebos.com/paddleaudio/datasets/TESS_Toronto_emotional_speech_set.zip",
        "md5": "1465311b24d1de704c4c63e4ccc470c7",
    }
    label_list = ["angry", "disgust", "fear", "happy", "neutral", "ps", "sad"]
    audio_path = "TESS_Toronto_emotional_speech_set"

    def __init__(
        self,
        mode: str = "train",
        n_folds: int = 5,
        split: int = 1,
        feat_type: str = "raw",
        archive: dict[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        _check_split(split, n_folds)
        self.archive = archive or self.archive
        paths = sorted(Path(_unpacked(self.audio_path, self.archive)).rglob("*.wav"))
        rows = [
            (str(path), self.label_list.index(path.stem.rpartition("_")[2]), number % n_folds + 1)
            for number, path in enumerate(paths)
        ]
        super().__init__(*_part(rows, mode, split), feat_type, **kwargs)


export(globals())
