"""All middleware is synchronous: see `config.handler`."""

import gzip
import mimetypes
import secrets
from collections.abc import Callable
from functools import cache
from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles import finders
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.gzip import re_accepts_gzip
from django.utils.cache import patch_vary_headers
from isal import isal_zlib

GetResponse = Callable[[HttpRequest], HttpResponseBase]

# The URL changes with the files, so browsers may keep them for ever.
STATIC_HEADERS = {
    "Cache-Control": f"max-age={365 * 24 * 3600}, public, immutable",
    "Vary": "Accept-Encoding",
    "X-Content-Type-Options": "nosniff",
}
SHORTEST_COMPRESSED_BYTES = 200
MOST_PADDING_BYTES = 100
GZIP_FORMAT = 16 + isal_zlib.MAX_WBITS


def static_files(get_response: GetResponse) -> GetResponse:
    """Serves them from where they are, so there is no `collectstatic` step."""
    files = {
        settings.STATIC_URL + name: Path(storage.path(name))
        for finder in finders.get_finders()
        for name, storage in finder.list(None)
    }

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.method not in ("GET", "HEAD") or (file := files.get(request.path_info)) is None:
            return get_response(request)
        kind = mimetypes.guess_type(file)[0] or "application/octet-stream"
        headers = STATIC_HEADERS | {"Content-Type": f"{kind}; charset=utf-8" if kind.startswith("text/") else kind}
        if _accepts_gzip(request):
            return HttpResponse(_compressed_file(file), headers=headers | {"Content-Encoding": "gzip"})
        return HttpResponse(file.read_bytes(), headers=headers)

    return middleware


@cache
def _compressed_file(file: Path) -> bytes:
    return gzip.compress(file.read_bytes())


def compressed(get_response: GetResponse) -> GetResponse:
    """As Django's `GZipMiddleware`, in a tenth of the time.

    It leaves streams alone: compression would hold events back, and breaks ranges of a recording.
    """

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if isinstance(response, HttpResponse) and len(response.content) >= SHORTEST_COMPRESSED_BYTES:
            patch_vary_headers(response, ["Accept-Encoding"])
            if _accepts_gzip(request):
                response.content = _padded_gzip(response.content)
                response["Content-Encoding"] = "gzip"
        return response

    return middleware


def _padded_gzip(content: bytes) -> bytes:
    """A file name of random length keeps the size from telling how well a guess at a secret compressed (BREACH)."""
    packed = isal_zlib.compress(content, 1, GZIP_FORMAT)
    name = b"a" * secrets.randbelow(MOST_PADDING_BYTES) + b"\0"
    return b"".join([packed[:3], bytes([gzip.FNAME]), packed[4:10], name, packed[10:]])


def _accepts_gzip(request: HttpRequest) -> bool:
    return bool(re_accepts_gzip.search(request.META.get("HTTP_ACCEPT_ENCODING", "")))


def never_stored(get_response: GetResponse) -> GetResponse:
    """Keeps transcripts and keys out of browsers' and proxies' caches."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.headers.setdefault("Cache-Control", "private, no-store")
        return response

    return middleware
