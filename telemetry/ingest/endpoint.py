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
from telemetry.ingest.admission import Admission
from telemetry.ingest.body import ClientDisconnected, MemoryBudget, expand
from telemetry.ingest.committer import Committer
from telemetry.limits import MAX_EXPANDED_BYTES
from telemetry.sources import ROUTES
from telemetry.sources.replies import HttpReply, Refusal, refuse_in_json
from telemetry.sources.routes import Codec
from tenants.access import bearer_of

ANY_ROUTE = "|".join(map(re.escape, ROUTES))
# Senders lose a redirected post without noticing, so doubled and trailing slashes are taken as they are.
PATH = re.compile(rf"(?:/+k/(?P<key>[^/]*))?(?:/*(?P<route>{ANY_ROUTE})/*|(?(key).*|(?!)))", re.DOTALL)
# Larger bodies are checked in a thread, one of each tenant at a time, so that readers and other senders never wait.
INLINE_BYTES = MIB // 4
LARGE_BODIES_AT_ONCE = 2
EXTRA_HEADERS = {
    401: [(b"www-authenticate", b"Bearer")],
    405: [(b"allow", b"POST")],
    503: [(b"retry-after", b"1")],
}
DATABASE_UNAVAILABLE = (503, "unavailable", "The database is away. Retry shortly.")


class Ingest:
    def __init__(self) -> None:
        self.admission = Admission()
        self.committer = Committer()
        self._budgets: dict[int, MemoryBudget] = defaultdict(MemoryBudget)
        self._large_bodies = asyncio.Semaphore(LARGE_BODIES_AT_ONCE)

    async def serve(self, scope: HTTPScope, receive: ASGIReceiveCallable, send: ASGISendCallable) -> bool:
        """Answer the request, or return False if it is not for an ingest path."""
        if (path := PATH.fullmatch(scope["path"])) is None:
            return False
        headers = dict(scope["headers"])
        if path["route"] is None:
            message = f"Under /k/KEY there is only {', '.join(ROUTES)}."
            await send_reply(send, refuse_in_json(Refusal(404, "not_found", message)))
            return True
        codec = ROUTES[path["route"]].codec_for(headers.get(b"content-type", b""))
        try:
            tenant_id = await self._authenticate(scope["method"], path, headers)
            with self._budgets[tenant_id].buffer() as buffer:
                reply = await self._accept(tenant_id, codec, headers, receive, buffer)
        except Refusal as refusal:
            reply = codec.refuse(refusal)
        except UNAVAILABLE:
            reply = codec.refuse(Refusal(*DATABASE_UNAVAILABLE))
        except ClientDisconnected:
            return True
        await send_reply(send, reply)
        return True

    async def _authenticate(self, method: str, path: re.Match[str], headers: dict[bytes, bytes]) -> int:
        if method != "POST":
            raise Refusal(405, "method_not_allowed", "Send telemetry with POST.")
        secret = bearer_key(headers) if path["key"] is None else path["key"]
        tenant_id = await self.admission.tenant_of(secret) if secret else None
        if tenant_id is None:
            raise Refusal(401, "invalid_key", "Send a valid ingest key as 'Authorization: Bearer KEY'.")
        return tenant_id

    async def _accept(
        self, tenant_id: int, codec: Codec, headers: dict[bytes, bytes], receive: ASGIReceiveCallable, buffer: BytesIO
    ) -> HttpReply:
        try:
            if not self.admission.has_room(tenant_id):
                raise Refusal(503, "backlog_full", "This tenant's backlog is full. Retry shortly.")
            body = await self._budgets[tenant_id].read(receive, int(headers.get(b"content-length", 0)), buffer)
            if codec.format is None:
                return codec.acknowledge(Checked(0, []))
            encoding = headers.get(b"content-encoding", b"").decode("latin-1").strip().lower()
            checked, post = await self._validate(tenant_id, codec.format.name, body, encoding)
        except Refusal as refusal:
            self.admission.count_refusal(tenant_id, refusal.message)
            raise
        if checked.accepted:
            await self.committer.commit(post)
        if checked.rejected:
            for reason, events in Counter(rejection.reason for rejection in checked.rejected).items():
                self.admission.count_refusal(tenant_id, reason, events)
        return codec.acknowledge(checked)

    async def _validate(self, tenant_id: int, format: str, body: bytes, encoding: str) -> tuple[Checked, PostRow]:
        if (small := expand(body, encoding, INLINE_BYTES)) is not None:
            return _validate(tenant_id, format, small)
        async with self._budgets[tenant_id].large_body, self._large_bodies:
            return await asyncio.to_thread(_validate_large, tenant_id, format, body, encoding)


def bearer_key(headers: dict[bytes, bytes]) -> str:
    return bearer_of(headers.get(b"authorization", b"").decode("latin-1"))


async def send_reply(send: ASGISendCallable, reply: HttpReply) -> None:
    headers = [(b"content-type", reply.content_type), (b"content-length", b"%d" % len(reply.body))]
    headers += EXTRA_HEADERS.get(reply.status, ())
    await send({"type": "http.response.start", "status": reply.status, "headers": headers, "trailers": False})
    await send({"type": "http.response.body", "body": reply.body, "more_body": False})


def _validate_large(tenant_id: int, format: str, body: bytes, encoding: str) -> tuple[Checked, PostRow]:
    if (expanded := expand(body, encoding, MAX_EXPANDED_BYTES)) is None:
        message = f"The body expands to over {MAX_EXPANDED_BYTES // MIB} MiB. Send smaller batches."
        raise Refusal(413, "too_large", message)
    return _validate(tenant_id, format, expanded)


def _validate(tenant_id: int, format: str, body: bytes) -> tuple[Checked, PostRow]:
    try:
        checked = check(format, body)
    except TooLarge as error:
        # The traceback's frames would keep everything that was parsed alive until the next garbage collection.
        traceback.clear_frames(error.__traceback__)
        raise Refusal(413, "too_large", str(error)) from None
    except Undecodable as error:
        raise Refusal(400, "undecodable", str(error)) from None
    return checked, PostRow.of(tenant_id, time.time(), format, body)
