"""Django's ASGI handler, with one change of thread per request.

Django's own starts a thread for each request, and changes between it and the event loop a dozen times, which costs more
than most of our views. Here middleware and view run in one go, as under WSGI, and only the sending is asynchronous.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any

from asgiref.sync import ThreadSensitiveContext
from django.core import signals
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpResponse, HttpResponseBase

from runs.streams.first_completed import first_completed

# Further requests get threads that end with them, so none waits behind a slow upload or a database that is away.
KEPT_THREADS = 4
WITHOUT_BODY = (204, 304)


class Handler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._idle: list[ThreadPoolExecutor] = []

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        with suppress(RequestAborted):
            with await self.read_body(receive) as body:
                response = await self._respond_in_thread(scope, body)
            if not response.streaming:
                await self.send_response(response, send)
                return
            # A stream has a thread only if it asks for one, with `sync_to_async`.
            async with ThreadSensitiveContext():
                await first_completed(self.listen_for_disconnect(receive), self.send_response(response, send))

    async def _respond_in_thread(self, scope: Any, body: IO[bytes]) -> HttpResponseBase:
        thread = self._idle.pop() if self._idle else ThreadPoolExecutor(1, thread_name_prefix="request")
        response = await asyncio.get_running_loop().run_in_executor(thread, self._respond, scope, body)
        if len(self._idle) < KEPT_THREADS:
            self._idle.append(thread)
        else:
            thread.shutdown(wait=False)
        return response

    def _respond(self, scope: Any, body: IO[bytes]) -> HttpResponseBase:
        signals.request_started.send(sender=type(self), scope=scope)
        request, refusal = self.create_request(scope, body)
        response = self.get_response(request) if request else refusal
        assert response is not None
        if isinstance(response, HttpResponse) and response.status_code not in WITHOUT_BODY:
            response.setdefault("Content-Length", str(len(response.content)))
        # This gives the connection back, so no reader holds one while it is being sent its reply.
        response.close()
        return response
