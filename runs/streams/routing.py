"""The ASGI application for websocket scopes."""

from typing import Any

from channels.routing import URLRouter
from django.urls import path, re_path

import common.converters  # noqa: F401
from runs.streams.sockets import ListSocket, Receive, RunSocket, Scope, Send

websocket_urlpatterns: list[Any] = [
    path("ws/<slug:tenant>/runs", ListSocket()),  # type: ignore[arg-type]
    path("ws/<slug:tenant>/runs/<run_id:run_id>", RunSocket()),  # type: ignore[arg-type]
]


async def _refuse(scope: Scope, receive: Receive, send: Send) -> None:
    await receive()
    await send({"type": "websocket.close"})


application = URLRouter([*websocket_urlpatterns, re_path("", _refuse)])  # type: ignore[arg-type, list-item]
