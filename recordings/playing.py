"""Sending a recording, or the part of it that a player asks for, in bounded memory."""

import re
from collections.abc import AsyncIterator
from contextlib import closing
from functools import cache
from typing import IO, Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.files.storage import storages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse

from recordings.models import Recording
from recordings.storing import NoRecording

PIECE_BYTES = 256 * 1024
# Any other form, several ranges included, may be answered with the whole file.
ONE_RANGE = re.compile(r"bytes=(\d{0,20})-(\d{0,20})", re.ASCII)


def audio_response(request: HttpRequest, recording: Recording) -> HttpResponseBase:
    size, tag = recording.size or 0, f'"{recording.pk}"'
    headers = {"Accept-Ranges": "bytes", "ETag": tag, "X-Recording-Started-At": str(recording.started_at)}
    asked = _range_of(request.headers.get("Range", ""), size) if request.headers.get("If-Range", tag) == tag else None
    part = range(size) if asked is None else asked
    if not part:
        return HttpResponse(status=416, headers=headers | {"Content-Range": f"bytes */{size}"})
    if asked:
        headers["Content-Range"] = f"bytes {part[0]}-{part[-1]}/{size}"
    headers |= {"Content-Length": str(len(part)), "Content-Type": recording.media_type}
    if not storages["recordings"].exists(recording.file_name):
        raise NoRecording("This recording's file is no longer in the storage.")
    pieces = _pieces(recording.file_name, range(0) if request.method == "HEAD" else part)
    return StreamingHttpResponse(pieces, status=206 if asked else 200, headers=headers)


def _range_of(header: str, size: int) -> range | None:
    found = ONE_RANGE.fullmatch(header.strip())
    first, last = found.groups() if found else ("", "")
    if not first:
        return range(max(0, size - int(last)), size) if last else None
    if last and int(last) < int(first):
        return None
    return range(int(first), min(size, int(last) + 1) if last else size)


async def _pieces(file_name: str, part: range) -> AsyncIterator[bytes]:
    """A player holds its request open while it is paused, so this keeps no database connection."""
    if not (left := len(part)):
        return
    with closing(await sync_to_async(_open_at, thread_sensitive=False)(file_name, part)) as file:
        read = sync_to_async(file.read, thread_sensitive=False)
        while left and (piece := await read(min(left, PIECE_BYTES))):
            left -= len(piece)
            yield piece


def _open_at(file_name: str, part: range) -> IO[bytes]:
    file: IO[bytes]
    if bucket := settings.RECORDINGS_BUCKET:
        # Seeking in a file that django-storages opened on S3 would download all of it.
        file = _s3_client().get_object(Bucket=bucket, Key=file_name, Range=f"bytes={part[0]}-{part[-1]}")["Body"]
    else:
        file = storages["recordings"].open(file_name)
        file.seek(part[0])
    return file


@cache
def _s3_client() -> Any:
    import boto3  # It is installed only with the s3 extra.

    return boto3.Session().client("s3")
