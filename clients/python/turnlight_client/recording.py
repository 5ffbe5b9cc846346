"""Uploading a run's audio."""

import io
import os
import time
from contextlib import closing
from typing import BinaryIO
from urllib.parse import quote

from .endpoint import NETWORK_ERRORS, Connection, Endpoint, Reply

RETRY_PAUSES_SECONDS = (0.1, 0.2, 0.5, 1, 2, 4)
# 404 too: the server knows a run only a moment after it has acknowledged the run's events.
PASSING_STATUSES = frozenset({404, 429, 502, 503, 504})


class UploadError(Exception):
    """The recording was not stored. The message says why."""


def upload(endpoint: Endpoint, run_id: str, audio: bytes | str | os.PathLike[str], started_at: float) -> None:
    path = f"/runs/{quote(run_id, safe='')}/recording?started_at={started_at}"
    with io.BytesIO(audio) if isinstance(audio, bytes | bytearray) else open(audio, "rb") as file:
        for pause in (0, *RETRY_PAUSES_SECONDS):
            time.sleep(pause)
            try:
                reply = _put(endpoint, path, file)
            except NETWORK_ERRORS as error:
                problem = type(error).__name__
                continue
            if reply.ok:
                return
            problem = reply.reason
            if reply.status not in PASSING_STATUSES:
                break
    raise UploadError(f"Turnlight did not store the recording ({problem})")


def _put(endpoint: Endpoint, path: str, file: BinaryIO) -> Reply:
    headers = {"Content-Type": "application/octet-stream", "Content-Length": str(file.seek(0, os.SEEK_END))}
    file.seek(0)
    with closing(Connection(endpoint)) as connection:
        return connection.request("PUT", path, file, headers)
