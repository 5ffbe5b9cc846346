"""One drain: claim a tenant's oldest posts, prepare them, wait for its turn, and append, all in one transaction."""

import gc
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from runs.drain.append import append
from runs.drain.arrivals import Arrival, Reader
from runs.revision import revise
from telemetry import inbox
from telemetry.counts import Outcomes, count_outcomes
from telemetry.decode import decode
from telemetry.inbox import Claim, Letter
from telemetry.models import Outcome
from telemetry.postgres import UNAVAILABLE
from telemetry.sources.facts import Fields
from telemetry.wake import broker, wake
from tenants.models import Tenant
from tenants.vault import WrongKey

logger = logging.getLogger(__name__)

# Workers that may die on the same post before it is drained alone, and before it is set aside.
DEATHS_BEFORE_ALONE, DEATHS_BEFORE_SET_ASIDE = 2, 5
DEATHS_REMEMBERED_SECONDS = 3600


def drain(tenant_id: int) -> bool:
    """True if it took any posts."""
    tenant = Tenant.objects.get(pk=tenant_id)
    with _without_collecting(), transaction.atomic():
        claimed = inbox.claim(tenant_id)
        if not claimed.letters:
            return False
        if claimed.more_waiting:
            wake(tenant_id)
        with _counting_deaths(tenant_id, next(iter(claimed.letters))) as deaths:
            if deaths >= DEATHS_BEFORE_ALONE:
                claimed = claimed._replace(letters=dict([next(iter(claimed.letters.items()))]))
            if not _Drain(tenant, claimed, give_up=deaths >= DEATHS_BEFORE_SET_ASIDE).run() or deaths:
                transaction.on_commit(lambda: wake(tenant_id))
    return True


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A drain makes many objects and almost no cycles. Looking for cycles meanwhile adds a third to its cost."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def _counting_deaths(tenant_id: int, post_id: int) -> Iterator[int]:
    """How many workers were killed outright, by a lack of memory say, while this post led their claim."""
    key = f"turnlight:draining:{tenant_id}:{post_id}"
    commands = broker().pipeline()
    commands.incr(key)
    commands.expire(key, DEATHS_REMEMBERED_SECONDS)
    attempts, _ = commands.execute()
    try:
        yield attempts - 1
    finally:
        broker().delete(key)


class _Drain:
    """Whatever goes wrong with an event or a post, it alone is set aside."""

    def __init__(self, tenant: Tenant, claimed: Claim, give_up: bool) -> None:
        self._tenant, self._claimed, self._give_up = tenant, claimed, give_up
        self._reader = Reader(tenant)
        self._outcomes = Outcomes()
        self._bad_posts: list[tuple[Letter, str]] = []
        self._bad_events: dict[str, list[tuple[Fields, float]]] = {}

    def run(self) -> bool:
        arrivals = self._read([event for letter in self._claimed.letters.values() for event in self._decode(letter)])
        if not inbox.await_turn(self._tenant.pk, self._claimed):
            return False
        self._append(arrivals)
        self._set_aside()
        count_outcomes(self._tenant.pk, self._outcomes)
        inbox.remove(self._claimed)
        return True

    def _decode(self, letter: Letter) -> list[tuple[Fields, float]]:
        if self._give_up:
            self._bad_posts.append((letter, "Workers stopped repeatedly while reading this post."))
            return []
        try:
            return [(fields, letter.arrived_at) for fields in decode(letter.format, letter.body())]
        except Exception as error:
            self._bad_posts.append((letter, _reason("The post could not be opened", error)))
            return []

    def _read(self, events: list[tuple[Fields, float]]) -> list[Arrival]:
        arrivals = []
        for event in events:
            try:
                arrivals.append(self._reader.arrival(*event))
            except Exception as error:
                self._bad_events.setdefault(_reason("The event could not be read or redacted", error), []).append(event)
        return arrivals

    def _append(self, arrivals: list[Arrival]) -> None:
        try:
            with revise(self._tenant) as revision:
                outcomes = append(revision, arrivals)
        except Exception as error:
            reason = _reason("The event could not be stored", error)
            # Appending alters its arrivals, so each half is read afresh.
            events = [(arrival.original, arrival.arrived_at) for arrival in arrivals]
            if len(events) <= 1:
                self._bad_events.setdefault(reason, []).extend(events)
                return
            self._append(self._read(events[: len(events) // 2]))
            self._append(self._read(events[len(events) // 2 :]))
        else:
            self._outcomes += outcomes

    def _set_aside(self) -> None:
        for letter, reason in self._bad_posts:
            inbox.set_aside(letter, reason, event_count=None)
            self._outcomes[Outcome.SET_ASIDE, reason] += 1
        for reason, events in self._bad_events.items():
            body = json.dumps([fields for fields, _ in events]).encode()
            inbox.set_aside(Letter.of(self._tenant.pk, events[0][1], "events", body), reason, len(events))
            self._outcomes[Outcome.SET_ASIDE, reason] += len(events)


def _reason(what: str, error: Exception) -> str:
    """An exception's message could quote the event, so only its type is kept. Outages are no fault of the event."""
    if isinstance(error, (*UNAVAILABLE, WrongKey)):
        raise error
    logger.error(what, exc_info=error)
    return f"{what} ({type(error).__name__})."
