"""The ASGI endpoint that senders post to: check the key, the size and the shape, commit, and reply."""

import asyncio
import re
import time
import traceback
from collections import Counter, defaultdict
from io import BytesIO

from asgiref.typing import ASGIReceiveCallable, ASGISendCallable, HTTPScope

from common.outages import UNAVAILABLE
from common.units import MIB
from telemetry.decode import Checked, TooLarge, Undecodable, check
from telemetry.inbox.posts import PostRow
from telemetry.ingest import replies
from telemetry.ingest.body import Allowance, SenderLeft, expand
from telemetry.ingest.committer import Committer
from telemetry.ingest.replies import Refusal, Reply
from telemetry.ingest.senders import Senders
from telemetry.limits import MAX_EXPANDED_BYTES
from tenants.access import bearer_of

# Path: what it carries.
ROUTES = {"/internal/telemetry": "events", "/v1/traces": "traces", "/v1/logs": "logs", "/v1/metrics": "metrics"}
# Senders lose a redirected post without noticing, so doubled and trailing slashes are taken as they are.
PATH = re.compile(rf"(?:/+k/(?P<key>[^/]*))?(?:/*(?P<route>{'|'.join(ROUTES)})/*|(?(key).*|(?!)))", re.DOTALL)
# Larger bodies are checked in a thread, one of each tenant at a time, so that readers and other senders never wait.
INLINE_BYTES = MIB // 4
LARGE_BODIES_AT_ONCE = 2
EXTRA_HEADERS = {
    401: [(b"www-authenticate", b"Bearer")],
    405: [(b"allow", b"POST")],
    503: [(b"retry-after", b"1")],
}
DATABASE_AWAY = (503, "unavailable", "The database is away. Retry shortly.")
METRICS_NOTICE = "Turnlight does not store OTLP metrics. It derives its own from traces."


class Ingest:
    def __init__(self) -> None:
        self.senders = Senders()
        self.committer = Committer()
        self._allowances: dict[int, Allowance] = defaultdict(Allowance)
        self._large_bodies = asyncio.Semaphore(LARGE_BODIES_AT_ONCE)

    async def serve(self, scope: HTTPScope, receive: ASGIReceiveCallable, send: ASGISendCallable) -> bool:
        """Answer the request, or return False if it is not for an ingest path."""
        if (path := PATH.fullmatch(scope["path"])) is None:
            return False
        headers = dict(scope["headers"])
        format = _format_of(path["route"], headers.get(b"content-type", b""))
        try:
            tenant_id = await self._sender(scope["method"], path, headers)
            with self._allowances[tenant_id].buffer() as buffer:
                reply = await self._take(tenant_id, format, headers, receive, buffer)
        except Refusal as refusal:
            reply = replies.refused(format, refusal)
        except UNAVAILABLE:
            reply = replies.refused(format, Refusal(*DATABASE_AWAY))
        except SenderLeft:
            return True
        await send_reply(send, reply)
        return True

    async def _sender(self, method: str, path: re.Match[str], headers: dict[bytes, bytes]) -> int:
        if path["route"] is None:
            raise Refusal(404, "not_found", f"Under /k/KEY there is only {', '.join(ROUTES)}.")
        if method != "POST":
            raise Refusal(405, "method_not_allowed", "Send telemetry with POST.")
        secret = bearer_key(headers) if path["key"] is None else path["key"]
        tenant_id = await self.senders.tenant_of(secret) if secret else None
        if tenant_id is None:
            raise Refusal(401, "invalid_key", "Send a valid ingest key as 'Authorization: Bearer KEY'.")
        return tenant_id

    async def _take(
        self, tenant_id: int, format: str, headers: dict[bytes, bytes], receive: ASGIReceiveCallable, buffer: BytesIO
    ) -> Reply:
        try:
            if not self.senders.has_room(tenant_id):
                raise Refusal(503, "backlog_full", "This tenant's backlog is full. Retry shortly.")
            body = await self._allowances[tenant_id].read(receive, int(headers.get(b"content-length", 0)), buffer)
            if format.startswith("metrics"):
                return replies.partial_success(format, 0, METRICS_NOTICE)
            encoding = headers.get(b"content-encoding", b"").decode("latin-1").strip().lower()
            checked, post = await self._examine(tenant_id, format, body, encoding)
        except Refusal as refusal:
            self.senders.count_refusal(tenant_id, refusal.message)
            raise
        if checked.accepted:
            await self.committer.commit(post)
        if checked.rejected:
            for reason, events in Counter(rejection.reason for rejection in checked.rejected).items():
                self.senders.count_refusal(tenant_id, reason, events)
        return replies.acknowledged(format, checked)

    async def _examine(self, tenant_id: int, format: str, body: bytes, encoding: str) -> tuple[Checked, PostRow]:
        if (small := expand(body, encoding, INLINE_BYTES)) is not None:
            return _examine(tenant_id, format, small)
        async with self._allowances[tenant_id].large_body, self._large_bodies:
            return await asyncio.to_thread(_examine_large, tenant_id, format, body, encoding)


def bearer_key(headers: dict[bytes, bytes]) -> str:
    return bearer_of(headers.get(b"authorization", b"").decode("latin-1"))


async def send_reply(send: ASGISendCallable, reply: Reply) -> None:
    headers = [(b"content-type", reply.content_type), (b"content-length", b"%d" % len(reply.body))]
    headers += EXTRA_HEADERS.get(reply.status, ())
    await send({"type": "http.response.start", "status": reply.status, "headers": headers, "trailers": False})
    await send({"type": "http.response.body", "body": reply.body, "more_body": False})


def _format_of(route: str | None, content_type: bytes) -> str:
    signal = ROUTES.get(route or "", "events")
    if signal == "events":
        return signal
    return f"{signal}.json" if b"json" in content_type.lower() else f"{signal}.proto"


def _examine_large(tenant_id: int, format: str, body: bytes, encoding: str) -> tuple[Checked, PostRow]:
    if (expanded := expand(body, encoding, MAX_EXPANDED_BYTES)) is None:
        message = f"The body expands to over {MAX_EXPANDED_BYTES // MIB} MiB. Send smaller batches."
        raise Refusal(413, "too_large", message)
    return _examine(tenant_id, format, expanded)


def _examine(tenant_id: int, format: str, body: bytes) -> tuple[Checked, PostRow]:
    try:
        checked = check(format, body)
    except TooLarge as error:
        # Its frames would keep all that was parsed, until the collector next ran.
        traceback.clear_frames(error.__traceback__)
        raise Refusal(413, "too_large", str(error)) from None
    except Undecodable as error:
        raise Refusal(400, "undecodable", str(error)) from None
    return checked, PostRow.of(tenant_id, time.time(), format, body)
