"""`paddle.dataset`, on files that are made here. Nothing is fetched."""

import gzip
import hashlib
import struct

import numpy as np
import pytest

from paddleshim.dataset import common, mnist
from paddleshim.utils import download


@pytest.fixture(autouse=True)
def fetched(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(common, "DATA_HOME", str(tmp_path))
    monkeypatch.setattr(download, "_fetch", lambda *call: calls.append(call))
    return calls


@pytest.mark.parametrize(("part", "stem"), [("train", "train"), ("test", "t10k")])
def test_mnist_reads_the_cache(tmp_path, monkeypatch, fetched, part, stem):
    (tmp_path / "mnist").mkdir()
    arrays = {
        "images-idx3": np.uint8([[[0, 255], [51, 0]]] * 3),
        "labels-idx1": np.uint8([7, 1, 9]),
    }
    checksums = []
    for kind, array in arrays.items():
        path = tmp_path / "mnist" / f"{stem}-{kind}-ubyte.gz"
        header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
        path.write_bytes(gzip.compress(header + array.tobytes()))
        checksums.append(common.md5file(path))
    monkeypatch.setitem(mnist._CHECKSUMS, stem, checksums)
    images, labels = zip(*getattr(mnist, part)()(), strict=True)
    assert labels == (7, 1, 9) and not fetched
    np.testing.assert_allclose(images[2], np.float32([-1, 1, -0.6, -1]), 1e-6, strict=True)


def test_only_a_damaged_file_is_fetched_again(tmp_path, fetched):
    path, url = tmp_path / "kept", "https://example.invalid/file"
    path.write_bytes(b"abc")
    assert common.md5file(path) == hashlib.md5(b"abc").hexdigest()
    assert common.download(url, "", common.md5file(path), "kept") == str(path) and not fetched
    common.download(url, "", "0" * 32, "kept")
    assert fetched == [(url, str(path), "0" * 32)]
    with pytest.raises(ValueError, match="outside"):
        common.download(url, "..", None)
