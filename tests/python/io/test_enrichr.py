"""Enrichr libraries, against a stand-in server on the loopback interface."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlparse

import pytest

import factorome as fo
from factorome.io import download

LARGE = [f"G{i}" for i in range(2500)]
LIBRARIES = {
    "Enrichr": "Interferon response\t\tSTAT1,1.0\tMX1,1.0\t\nLarge\t\t" + "\t".join(LARGE) + "\n",
    "YeastEnrichr": "Budding\t\tCDC42\tBUD1\n",
}
BEGUN = b"HTTP/1.0 200 OK\r\n\r\nBudding\t\tCDC42"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
# What the server sends at first, what it then sends every 20 ms, and how often.
MISHAPS = {
    "Silent": (b"", b"", 500),
    "Trickling_headers": (b"HTTP/1.0 200 OK\r\nServer: ", b"x", 500),
    "Stopped": (BEGUN, b"", 500),
    "Trickling": (BEGUN, b"\tA", 500),
    "Trickling_chunks": (CHUNKED, b"2\r\n\tA\r\n", 500),
    "Cut_short": (BEGUN.replace(b"OK", b"OK\r\nContent-Length: 900"), b"", 0),
    "Empty": (b"HTTP/1.0 200 OK\r\n\r\n", b"", 0),
    "Slow": (BEGUN, b"\tBUD1" * 8000, 60),
}


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlparse(self.path)
        self.server.requests.append(url.path)
        _, site, action = url.path.split("/")
        status, body = 200, LIBRARIES[site]
        if action == "datasetStatistics":
            names = ["Pathways_2024", "Broken_2024", *MISHAPS]
            body = json.dumps({"statistics": [{"libraryName": name} for name in names]})
        elif (name := parse_qs(url.query)["libraryName"][0]) in MISHAPS:
            return self.misbehave(*MISHAPS[name])
        elif name == "Broken_2024":
            status = 404
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def misbehave(self, start, drop, drops):
        with suppress(OSError):
            self.wfile.write(start)
            for _ in range(drops):
                if self.server.ended.wait(0.02):
                    return
                self.wfile.write(drop)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def requests(monkeypatch, tmp_path):
    """Point gseapy at the stand-in, and the cache at a scratch folder."""
    from importlib import import_module

    enrichr = import_module("gseapy.enrichr")
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    server.requests, server.ended = [], threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    original = enrichr.EnrichrAPI.__init__

    def redirected(self, *arguments, **options):
        original(self, *arguments, **options)
        self.base_url = f"http://127.0.0.1:{server.server_port}/{self.base_url.split('/')[-1]}"

    monkeypatch.setattr(enrichr.EnrichrAPI, "__init__", redirected)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    yield server.requests
    server.ended.set()
    server.shutdown()
    server.server_close()


def test_a_library_is_downloaded_once(requests):
    expected = {"Interferon response": ["STAT1", "MX1"], "Large": LARGE}
    assert fo.read_gene_sets("Pathways_2024") == expected
    assert "/Enrichr/geneSetLibrary" in requests
    requests.clear()
    assert fo.read_gene_sets("Pathways_2024") == expected
    assert not requests


def test_organisms_have_their_own_cache():
    fo.read_gene_sets("Pathways_2024")
    assert fo.read_gene_sets("Pathways_2024", organism="yeast") == {"Budding": ["CDC42", "BUD1"]}
    with pytest.raises(fo.InputError, match="human, mouse"):
        fo.read_gene_sets("Pathways_2024", organism="coral")


def test_a_misspelt_library_gets_a_suggestion():
    with pytest.raises(fo.InputError, match="Similar libraries: Pathways_2024"):
        fo.read_gene_sets("Pathway_2024")


@pytest.mark.parametrize("name", ["Broken_2024", "Cut_short", "Empty"])
def test_a_failed_download_caches_nothing(tmp_path, name):
    with pytest.raises(fo.InputError, match="could not be downloaded"):
        fo.read_gene_sets(name)
    assert not (tmp_path / "factorome").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["Silent", "Trickling_headers", "Stopped", "Trickling", "Trickling_chunks"]
)
def test_a_stalled_download_ends_in_an_error(requests, tmp_path, monkeypatch, name):
    monkeypatch.setattr(download, "PATIENCE", 1)
    with pytest.raises(fo.InputError, match=r"stalled.*try again, or pass a GMT file"):
        fo.read_gene_sets(name)
    assert requests[-1] == "/Enrichr/geneSetLibrary"
    assert not (tmp_path / "factorome").exists()


@pytest.mark.slow
def test_a_steady_download_may_take_its_time(monkeypatch):
    monkeypatch.setattr(download, "PATIENCE", 1)
    assert fo.read_gene_sets("Slow") == {"Budding": ["CDC42", "BUD1"]}


def test_files_never_use_the_network(requests, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Pathways_2024").write_text("Local\t\tA\tB\n")
    assert fo.read_gene_sets("Pathways_2024") == {"Local": ["A", "B"]}
    with pytest.raises(fo.InputError, match="does not exist"):
        fo.read_gene_sets("pathways.gmt")
    assert not requests
