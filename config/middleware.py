"""All middleware is synchronous: see `config.handler`."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from whitenoise.middleware import WhiteNoiseMiddleware

GetResponse = Callable[[HttpRequest], HttpResponseBase]


class CompressedPages(GZipMiddleware):
    """Leaves streams and ranges alone: compression would hold events back, and breaks a range's offsets."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if response.streaming or response.has_header("Content-Range"):
            return response
        return super().process_response(request, response)


class StaticFiles(WhiteNoiseMiddleware):  # type: ignore[misc]
    """The files are small, so each is read whole, and is then compressed and sent as a page is."""

    @staticmethod
    def serve(static_file: Any, request: HttpRequest) -> HttpResponse:
        found = static_file.get_response(request.method, request.META)
        return HttpResponse(found.file or b"", status=found.status, headers=found.headers)


def never_stored(get_response: GetResponse) -> GetResponse:
    """Keeps transcripts and keys out of browsers' and proxies' caches."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.headers.setdefault("Cache-Control", "private, no-store")
        return response

    return middleware
