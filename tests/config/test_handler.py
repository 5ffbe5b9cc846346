import asyncio
import threading

import pytest
from config.handler import KEPT_THREADS, Handler
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path

CROWD = 3 * KEPT_THREADS
PATIENCE_SECONDS = 30
everyone = threading.Barrier(CROWD)
stream_closed = threading.Event()


def meet(request):
    everyone.wait(PATIENCE_SECONDS)
    return HttpResponse("met")


def name_thread(request):
    return HttpResponse(str(threading.get_ident()))


def endless(request):
    async def pieces():
        try:
            yield b"first"
            await asyncio.Event().wait()
        finally:
            stream_closed.set()

    return StreamingHttpResponse(pieces())


urlpatterns = [path("meet", meet), path("thread", name_thread), path("endless", endless)]


@pytest.fixture
def handler(settings):
    settings.ROOT_URLCONF = __name__
    return Handler()


async def get(handler, path):
    """The first piece of the body. The client then hangs up."""
    heard, first = asyncio.Queue(), asyncio.get_running_loop().create_future()
    heard.put_nowait({"type": "http.request"})

    async def send(message):
        if "body" in message:
            first.set_result(message["body"])
            heard.put_nowait({"type": "http.disconnect"})

    scope = {"type": "http", "method": "GET", "path": path, "headers": [(b"host", b"localhost")]}
    await asyncio.wait_for(handler(scope, heard.get, send), PATIENCE_SECONDS)
    return await first


def test_requests_in_turn_share_a_thread(handler):
    assert len({asyncio.run(get(handler, "/thread")) for _ in range(5)}) == 1


def test_no_request_waits_behind_slow_ones(handler):
    async def crowd():
        return await asyncio.gather(*(get(handler, "/meet") for _ in range(CROWD)))

    assert asyncio.run(crowd()) == [b"met"] * CROWD


def test_a_stream_ends_when_its_reader_leaves(handler):
    async def leave():
        assert await get(handler, "/endless") == b"first"
        assert await asyncio.to_thread(stream_closed.wait, PATIENCE_SECONDS)

    asyncio.run(leave())
