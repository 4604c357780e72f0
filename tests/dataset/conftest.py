"""Nothing here leaves the machine: every address is served by a server of the test's own."""

import functools
import http.server
import threading
import urllib.request

import pytest

from paddleshim import hub
from paddleshim.dataset import common
from paddleshim.utils import download


class Site(http.server.HTTPServer):
    """Serves `folder`. Each of `faults` spoils one reply: a status, or "cut" for half a body."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.faults, self.asked = [], []


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "cut":
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 8\r\n\r\nhalf")
        elif fault:
            self.send_error(fault)
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """The server, which gets each request by the last part of its address. The caches are empty."""
    (tmp_path / "site").mkdir()
    server = Site(tmp_path / "site")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def open_here(url, timeout):
        server.asked.append(url)
        name = urllib.parse.unquote(url).rpartition("/")[2]
        return direct.open(f"{server.url}/{name}", timeout=timeout)

    monkeypatch.setattr(urllib.request, "urlopen", open_here)
    monkeypatch.setattr(download, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(download, "WEIGHTS_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(common, "DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setattr(hub, "HUB_DIR", str(tmp_path / "hub"))
    monkeypatch.setenv("PADDLE_HOME", str(tmp_path / "home"))
    with server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.shutdown()
