import gzip
from collections.abc import Callable
from functools import cache
from pathlib import Path

from asgiref.sync import sync_to_async
from django.conf import settings
from django.contrib.staticfiles import finders
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.gzip import GZipMiddleware, re_accepts_gzip
from servestatic.middleware import ServeStaticMiddleware

GetResponse = Callable[[HttpRequest], HttpResponseBase]


class CompressedStaticFiles(ServeStaticMiddleware):  # type: ignore[misc]
    """ServeStatic compresses only during `collectstatic`. This does it on a file's first use instead."""

    async def __call__(self, request: HttpRequest) -> HttpResponseBase:
        path = request.path_info
        wants_gzip = request.method == "GET" and re_accepts_gzip.search(request.headers.get("Accept-Encoding", ""))
        if not (path in self.files and path.endswith((".css", ".js", ".svg")) and wants_gzip):
            response: HttpResponseBase = await super().__call__(request)
            return response
        headers = {
            "Content-Type": self.media_types.get_type(path) + "; charset=utf-8",
            "Content-Encoding": "gzip",
            "Cache-Control": f"max-age={self.max_age}, public, immutable",
            "Vary": "Accept-Encoding",
        }
        return HttpResponse(await sync_to_async(_compressed)(path.removeprefix(settings.STATIC_URL)), headers=headers)


@cache
def _compressed(name: str) -> bytes:
    return gzip.compress(Path(str(finders.find(name))).read_bytes())


class CompressedPages(GZipMiddleware):
    """Leaves streams alone: compression would hold events back, and breaks ranges of a recording."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if response.streaming or response.has_header("Accept-Ranges"):
            return response
        return super().process_response(request, response)


def never_stored(get_response: GetResponse) -> GetResponse:
    """Keeps transcripts and keys out of browsers' and proxies' caches.

    It is synchronous and comes last on purpose. Django then runs all the middleware above it in one thread, where it
    would otherwise switch threads twice for each.
    """

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.headers.setdefault("Cache-Control", "private, no-store")
        return response

    return middleware
