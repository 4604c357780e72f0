"""`paddle.utils.download`, against a server of the test's own on the loopback address."""

import functools
import hashlib
import http.server
import shutil
import threading
import zipfile
from pathlib import Path

import pytest

from paddleshim.utils import download


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Serves `tmp_path`, and gives its address. The cache is `tmp_path / "cache"`."""
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(download, "WEIGHTS_HOME", str(tmp_path / "cache"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_file_is_fetched_once_and_checked(site, tmp_path):
    url, digest = f"{site}/weights", hashlib.md5(b"good").hexdigest()
    (tmp_path / "weights").write_bytes(b"good")
    path = Path(download.get_weights_path_from_url(url, digest))
    (tmp_path / "weights").write_bytes(b"bad")
    assert download.get_weights_path_from_url(url, digest) == str(path)
    with pytest.raises(RuntimeError, match="MD5"):
        download.get_path_from_url(url, path.parent, digest, check_exist=False)
    with pytest.raises(RuntimeError, match="404"):
        download.get_weights_path_from_url(f"{site}/absent")
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"good"]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_gives_its_folder(site, tmp_path, kind):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "file").write_text("inside")
    archive = Path(shutil.make_archive(tmp_path / "archive", kind, tmp_path, "model"))
    folder = Path(download.get_weights_path_from_url(f"{site}/{archive.name}"))
    assert (folder, (folder / "file").read_text()) == (tmp_path / "cache" / "model", "inside")


def test_an_archive_stays_in_its_folder(site, tmp_path):
    with zipfile.ZipFile(tmp_path / "stray.zip", "w") as archive:
        archive.writestr("../stray", "")
    with pytest.raises(ValueError, match="outside"):
        download.get_weights_path_from_url(f"{site}/stray.zip")
