"""A download that ends, whatever the server does."""

import queue
import threading

import requests
from requests.adapters import HTTPAdapter, Retry

# A download has stalled once it takes this many seconds over one piece.
PATIENCE = 30.0
_PIECE = 32_000


class StalledError(TimeoutError):
    """The server is silent, or sends next to nothing."""


def download(url: str) -> bytes:
    """The body of the reply. Any failure is an ``OSError``.

    A socket's time limit starts afresh with each byte, so a trickle would never reach it. Instead
    a thread does the reading, and is abandoned if it falls behind.
    """
    pieces: queue.SimpleQueue[bytes | Exception | None] = queue.SimpleQueue()
    abandoned = threading.Event()
    threading.Thread(target=_read, args=(url, pieces, abandoned), daemon=True).start()
    body = bytearray()
    try:
        while (piece := pieces.get(timeout=PATIENCE)) is not None:
            if isinstance(piece, Exception):
                raise piece
            body += piece
    except queue.Empty:
        raise StalledError(
            f"the download stalled: under {_PIECE // 1000} kB came in {PATIENCE:g} seconds"
        ) from None
    finally:
        abandoned.set()
    return bytes(body)


def _read(
    url: str, pieces: queue.SimpleQueue[bytes | Exception | None], abandoned: threading.Event
) -> None:
    try:
        with _session() as session, session.get(url, stream=True, timeout=2 * PATIENCE) as reply:
            reply.raise_for_status()
            piece = b""
            for chunk in reply.iter_content(_PIECE):  # a chunked reply comes in the server's sizes
                if abandoned.is_set():
                    return
                piece += chunk
                if len(piece) >= _PIECE:
                    pieces.put(piece)
                    piece = b""
        pieces.put(piece)
        pieces.put(None)
    except Exception as error:
        pieces.put(error)


def _session() -> requests.Session:
    """Asks again after a server's passing fault."""
    retry = Retry(total=3, read=0, backoff_factor=0.5, status_forcelist=[500, 502, 503, 504])
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session
