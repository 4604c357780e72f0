"""`paddle.utils.download` and `paddle.hub`."""

import hashlib
import runpy
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pytest
from dataset.miniatures import tar, zipped

import paddleshim as paddle
from paddleshim import hub
from paddleshim.dataset import common
from paddleshim.utils import download

GOOD = hashlib.md5(b"good").hexdigest()


def serve(site, name, data):
    (site.folder / name).write_bytes(data)
    return f"{site.url}/{name}"


def test_a_file_is_fetched_once_and_checked(site, capsys):
    url = serve(site, "weights", b"good")
    path = Path(download.get_weights_path_from_url(url, GOOD))
    assert f"Downloading {url}" in capsys.readouterr().err
    serve(site, "weights", b"bad")
    assert download.get_weights_path_from_url(url, GOOD) == str(path)
    with pytest.raises(RuntimeError, match="MD5"):
        download.get_path_from_url(url, path.parent, GOOD, check_exist=False)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"good"]


def test_a_damaged_file_is_fetched_again(site):
    url = serve(site, "file", b"good")
    path = Path(common.download(url, "set", GOOD, "kept"))
    path.write_bytes(b"damaged")
    assert common.md5file(common.download(url, "set", GOOD, "kept")) == GOOD
    with pytest.raises(ValueError, match="outside"):
        common.download(url, "..", None)


def test_passing_faults_are_retried(site):
    site.faults += [503, "cut"]
    assert (
        Path(download.get_weights_path_from_url(serve(site, "f", b"good"))).read_bytes() == b"good"
    )


@pytest.mark.parametrize(("faults", "tries"), [(["cut"] * 3, 3), ([404], 1)])
def test_a_failure_says_where_to_put_the_file(site, tmp_path, faults, tries):
    site.faults += faults
    with pytest.raises(RuntimeError) as failure:
        download.get_weights_path_from_url(serve(site, "weights", b"good"), GOOD)
    assert f"(MD5 {GOOD}), and put it at {tmp_path / 'cache' / 'weights'}" in str(failure.value)
    assert len(site.asked) == tries and not list(tmp_path.glob("cache/*"))


@pytest.mark.parametrize("name", ["\u6a21\u578b.pdparams", "my model.pdparams"])
@pytest.mark.parametrize("detour", [None, "gzip", 302, 308])
def test_names_encodings_and_redirects(site, name, detour):
    site.faults.append(detour)
    path = Path(download.get_weights_path_from_url(serve(site, name, b"good"), GOOD))
    assert (path.name, path.read_bytes()) == (name, b"good")


@pytest.mark.parametrize("status", [202, 204, 206])
def test_only_a_whole_file_is_kept(site, tmp_path, status):
    site.faults += [status] * 3
    with pytest.raises(RuntimeError, match=f"answered {status}"):
        download.get_weights_path_from_url(serve(site, "weights", b"good"))
    assert not list(tmp_path.glob("cache/*"))


@pytest.mark.parametrize("variable", ["ALL_PROXY", "http_proxy"])
def test_a_proxy_applies(site, monkeypatch, variable):
    """The server is its own proxy: a request that came that way has the whole address."""
    monkeypatch.setenv(variable, site.url)
    url = serve(site, "weights", b"good")
    download.get_weights_path_from_url(url, GOOD)
    assert site.paths == [url]


def test_the_cache_goes_elsewhere_if_home_cannot_be_written(tmp_path, monkeypatch):
    """`docker run --user` gives such a home."""
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "nobody"))
    elsewhere = Path(tempfile.gettempdir(), ".cache/paddle/dataset")
    assert Path(runpy.run_path(common.__file__)["DATA_HOME"]) == elsewhere
    (tmp_path / "nobody").mkdir()
    assert Path(download._cache("set")) == tmp_path / "nobody/.cache/paddle/set"


def test_a_tar_file_needs_no_extraction_filter(tmp_path, monkeypatch):
    """Filters came in Python 3.10.12 and 3.11.4, and Debian 12 has 3.11.2."""
    with tarfile.open(tmp_path / "model.tar", "w") as archive:
        for name, mode in {"model/weights": 0o000, "model/run": 0o4777}.items():
            member = tarfile.TarInfo(name)
            member.mode = mode
            archive.addfile(member)
    monkeypatch.delattr(tarfile.TarFile, "extractall")
    monkeypatch.delattr(tarfile, "data_filter", raising=False)
    folder = Path(download._decompress(str(tmp_path / "model.tar")))
    modes = {file.name: file.stat().st_mode & 0o7700 for file in folder.iterdir()}
    assert modes == {"weights": 0o600, "run": 0o700}


@pytest.mark.parametrize("pack", [tar, zipped])
def test_an_archive_gives_its_folder(site, tmp_path, pack):
    url = serve(site, "one.x", pack({"model/file": b"inside"}))
    folder = Path(download.get_weights_path_from_url(url))
    (folder / "mine").touch()
    assert download.get_weights_path_from_url(url) == str(tmp_path / "cache" / "model")
    assert sorted(file.name for file in folder.iterdir()) == ["file", "mine"]
    url = serve(site, "many.x", pack({"a": b"", "b": b"inside"}))
    assert Path(download.get_weights_path_from_url(url), "b").read_bytes() == b"inside"


@pytest.mark.parametrize("pack", [tar, zipped])
def test_an_archive_stays_in_its_folder(site, tmp_path, pack):
    for stray in ("../stray", "..\\stray", "C:stray", str(tmp_path / "stray")):
        url = serve(site, "archive", pack({"fine": b"", stray: b""}))
        with pytest.raises(ValueError, match="outside"):
            download.get_path_from_url(url, tmp_path / "cache", check_exist=False)
    assert [file.name for file in (tmp_path / "cache").iterdir()] == ["archive"]


def test_links_are_left_out(tmp_path):
    with tarfile.open(tmp_path / "links.tar", "w") as archive:
        link = tarfile.TarInfo("model/link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("model/file"))
    with pytest.warns(UserWarning, match="left out"):
        folder = download._decompress(str(tmp_path / "links.tar"))
    assert [file.name for file in Path(folder).iterdir()] == ["file"]


def test_one_process_of_each_host_downloads():
    assert download._get_unique_endpoints(["b:1", "a:2", "a:1"]) == {"a:1", "b:1"}


def hubconf(size):
    return f"dependencies = ['numpy']\ndef tiny(by=1):\n 'A model.'\n return {size} * by\n"


def test_a_repository_is_cached_and_reloaded(site):
    serve(site, "main.zip", zipped({"zoo-main/hubconf.py": hubconf(2)}))
    assert hub.list("owner/zoo") == ["tiny"] and hub.help("owner/zoo", "tiny") == "A model."
    assert site.asked == ["https://github.com/owner/zoo/archive/main.zip"]
    serve(site, "main.zip", zipped({"zoo-main/hubconf.py": hubconf(30)}))
    site.faults.append(404)
    with pytest.raises(RuntimeError, match="404"):
        hub.list("owner/zoo", force_reload=True)
    assert hub.load("owner/zoo:main", "tiny", by=2) == 4
    assert hub.load("owner/zoo", "tiny", force_reload=True) == 30
    assert [file.name for file in Path(hub.HUB_DIR).iterdir()] == ["owner_zoo_main"]


def test_a_local_repository(tmp_path):
    with pytest.raises(RuntimeError, match="no hubconf"):
        hub.list(tmp_path, "local")
    (tmp_path / "hubconf.py").write_text(hubconf(2).replace("numpy", "an_absent_package"))
    with pytest.raises(RuntimeError, match="no function"):
        hub.help(tmp_path, "huge", "local")
    with pytest.raises(RuntimeError, match="an_absent_package"):
        hub.load(tmp_path, "tiny", "local")
    assert str(tmp_path) not in sys.path and "hubconf" not in sys.modules


def test_a_state_dict_by_address(site, tmp_path):
    paddle.save({"w": paddle.ones([2])}, str(tmp_path / "state"))
    data = (tmp_path / "state").read_bytes()
    url = serve(site, f"state-{hashlib.sha256(data).hexdigest()[:8]}.pdparams", data)
    assert hub.load_state_dict_from_url(url, check_hash=True)["w"].tolist() == [1, 1]
    url = serve(site, "state.zip", zipped({"inner": data}))
    state = hub.load_state_dict_from_url(url, file_name="renamed", map_location="np")
    assert (
        isinstance(state["w"], np.ndarray) and Path(hub.get_dir(), "checkpoints/renamed").exists()
    )
    with pytest.raises(RuntimeError, match="SHA-256"):
        hub.load_state_dict_from_url(serve(site, "state-00000000.pdparams", data), check_hash=True)
