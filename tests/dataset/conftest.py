"""Nothing here leaves the machine: every address is served by a server of the test's own."""

import functools
import gzip
import http.server
import os
import threading
from urllib.parse import unquote

import httpx
import pytest

from paddleshim import hub
from paddleshim.dataset import common
from paddleshim.utils import download


class Site(http.server.HTTPServer):
    """Serves `folder`. Each of `faults` changes one reply: a status, "cut" or "gzip"."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.faults, self.asked, self.paths = [], [], []


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.path = "/" + self.path.rpartition("/")[2]  # a proxy is sent the whole address
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "cut":
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 8\r\n\r\nhalf")
        elif fault == "gzip":
            body = gzip.compress((self.server.folder / self.path[1:]).read_bytes())
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + body)
        elif fault:
            self.send_response(fault)
            self.send_header("Location", f"/moved{self.path}")
            self.end_headers()
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """The server, which gets each request by the last part of its address. The caches are empty."""
    (tmp_path / "site").mkdir()
    server = Site(tmp_path / "site")
    stream = httpx.stream

    def stream_here(method, url, **options):
        server.asked.append(url)
        return stream(method, f"{server.url}/{unquote(url).rpartition('/')[2]}", **options)

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))  # reading certifi's takes 20 ms a request
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setattr(httpx, "stream", stream_here)
    monkeypatch.setattr(download, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(download, "WEIGHTS_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(common, "DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setattr(hub, "HUB_DIR", str(tmp_path / "hub"))
    monkeypatch.setenv("PADDLE_HOME", str(tmp_path / "home"))
    with server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.shutdown()
