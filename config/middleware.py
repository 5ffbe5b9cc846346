from collections.abc import Callable

from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.gzip import GZipMiddleware

from common.connections import release_connection

GetResponse = Callable[[HttpRequest], HttpResponseBase]
WITHOUT_BODY = (204, 304)


def release_before_sending(get_response: GetResponse) -> GetResponse:
    """Django would keep the pooled connection until the last byte is sent, so slow readers could empty the pool."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        try:
            return get_response(request)
        finally:
            release_connection()

    return middleware


def content_length(get_response: GetResponse) -> GetResponse:
    """Django's CommonMiddleware also sets this header, but it would refuse a health probe with an unknown Host."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if isinstance(response, HttpResponse) and response.status_code not in WITHOUT_BODY:
            response.setdefault("Content-Length", str(len(response.content)))
        return response

    return middleware


class CompressedPages(GZipMiddleware):
    """Leaves streams and ranges alone: compression would hold events back, and breaks a range's offsets."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if response.streaming or response.has_header("Content-Range"):
            return response
        return super().process_response(request, response)


def buffer_static_files(get_response: GetResponse) -> GetResponse:
    """WhiteNoise streams a file synchronously, which ASGI cannot. Read whole, a file is also compressed like a page."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if not isinstance(response, FileResponse):
            return response
        buffered = HttpResponse(response, status=response.status_code)
        buffered.headers = response.headers
        return buffered

    return middleware


def never_stored(get_response: GetResponse) -> GetResponse:
    """Keeps transcripts and keys out of browsers' and proxies' caches."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.headers.setdefault("Cache-Control", "private, no-store")
        return response

    return middleware
