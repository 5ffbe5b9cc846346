"""One drain: claim a tenant's oldest posts, prepare them, wait for its turn, and append, all in one transaction."""

import gc
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from django.db import transaction
from msgspec import json

from common.outages import is_outage
from common.sql import instances
from runs.pipeline.append import append
from runs.pipeline.arrivals import Arrival, Reader
from runs.scheduling.crashes import Caution
from runs.scheduling.slices import Lookout
from runs.scheduling.watchdog import GiveWay, TooSlow, Watchdog
from runs.store.revision import revise
from telemetry.decode import decode
from telemetry.inbox.claims import Claim
from telemetry.inbox.counts import Outcomes, count_outcomes
from telemetry.inbox.posts import PostRow, remove_posts, set_aside
from telemetry.inbox.wake import wake
from telemetry.models import Outcome
from telemetry.sources.facts import Fields
from tenants.keycheck import is_damage
from tenants.models import Tenant
from tenants.vault import WrongKey

logger = logging.getLogger(__name__)

GROUP_BYTES = 8 * 1024
# How long a worker goes on taking posts while it waits for its turn, and how often it looks for them.
GATHER_SECONDS, LOOK_SECONDS = 0.5, 0.005
TOO_SLOW = (
    "The event took far too long to redact for its size, and will again if it is retried. "
    "Have its sender split or shorten its longest text."
)
DAMAGED_POST = "The post was damaged in the database, and no key opens it. Have its sender send it again."
DAMAGED_RUN = "What redaction remembers of this run was damaged in the database. Send its events under a new run id."


def drain(tenant_id: int, scale: float = 1) -> bool:
    """True if it worked on any posts. `scale` multiplies how much it takes, and for how long.

    Only the worker with the oldest posts is sure to be kept on. Those behind it give way if they are slow or kept
    waiting, so that one tenant never holds more than one worker for long.
    """
    with _without_collecting(), Caution(tenant_id) as caution:
        try:
            with transaction.atomic():
                claimed = Claim(tenant_id, scale)
                if not claimed.posts or not caution.begin(claimed):
                    return False
                # Posts that arrive from now on bring a wake of their own.
                if claimed.is_full:
                    wake(tenant_id, for_backlog=True)
                [tenant] = instances(Tenant, "id = %s", tenant_id)
                taken = _Drain(tenant, claimed, caution.gives_up).run(caution.goes_singly)
        except (GiveWay, TimeoutError):
            caution.keep_to_one_worker()
            taken = 0
    if taken < len(claimed.posts) or claimed.is_cut_short or caution.is_kept_to_one_worker:
        wake(tenant_id)
    return True


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A drain makes many objects and almost no cycles. Looking for cycles meanwhile adds a third to its cost."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class _Drain:
    """Whatever goes wrong with an event or a post, it alone is set aside."""

    def __init__(self, tenant: Tenant, claimed: Claim, give_up: bool) -> None:
        self._tenant, self._claimed, self._give_up = tenant, claimed, give_up
        self._reader = Reader(tenant)
        self._watchdog = Watchdog(claimed.scale)
        self._outcomes = Outcomes()
        self._bad_posts: list[tuple[PostRow, str]] = []
        self._bad_events: dict[str, list[tuple[Fields, float]]] = {}

    def run(self, singly: bool) -> int:
        """Returns how many of the claimed posts it took. The rest are free again when the transaction ends."""
        with self._watchdog.watching():
            posts, arrivals = self._prepare(singly)
            if not self._claimed.await_turn():
                return 0
            self._append(arrivals)
            # Freeing them takes a tenth of an append, so it waits until the next worker has its turn.
            transaction.on_commit(arrivals.clear)
        self._set_aside()
        count_outcomes(self._tenant.pk, self._outcomes)
        remove_posts(posts)
        return len(posts)

    def _prepare(self, singly: bool) -> tuple[list[int], list[Arrival]]:
        posts: list[int] = []
        arrivals: list[Arrival] = []
        lookout = Lookout(self._claimed)
        for group in _gather(self._claimed, singly):
            lookout.look()
            self._watchdog.dispensable = bool(self._claimed.ahead)
            self._watchdog.allow_for(max(letter.expanded_bytes for letter in group.values()))
            posts += group
            arrivals += self._read([event for letter in group.values() for event in self._decode(letter)])
            if self._watchdog.had_its_share:
                break
        self._watchdog.dispensable = False
        return posts, arrivals

    def _decode(self, letter: PostRow) -> list[tuple[Fields, float]]:
        if self._give_up:
            self._bad_posts.append((letter, "Workers stopped repeatedly while reading this post."))
            return []
        try:
            return [(fields, letter.arrived_at) for fields in decode(letter.format, letter.body())]
        except Exception as error:
            reason = DAMAGED_POST if is_damage(error) else _reason("The post could not be opened", error)
            self._bad_posts.append((letter, reason))
            return []

    def _read(self, events: list[tuple[Fields, float]]) -> list[Arrival]:
        try:
            return self._reader.arrivals(events)
        except Exception as error:
            reason = _reason("The event could not be read or redacted", error)
        if len(events) > 1:
            return [arrival for event in events for arrival in self._read([event])]
        self._bad_events.setdefault(reason, []).extend(events)
        return []

    def _append(self, arrivals: list[Arrival]) -> None:
        try:
            with revise(self._tenant) as revision:
                outcomes = append(revision, arrivals)
        except Exception as error:
            reason = DAMAGED_RUN if is_damage(error) else _reason("The event could not be stored", error)
            # Appending alters its arrivals, so each half is read afresh.
            events = [(json.decode(arrival.sent), arrival.arrived_at) for arrival in arrivals]
            if len(events) <= 1:
                self._bad_events.setdefault(reason, []).extend(events)
                return
            self._append(self._read(events[: len(events) // 2]))
            self._append(self._read(events[len(events) // 2 :]))
        else:
            self._outcomes += outcomes

    def _set_aside(self) -> None:
        for letter, reason in self._bad_posts:
            set_aside(letter, reason, event_count=None)
            self._outcomes[Outcome.SET_ASIDE, reason] += 1
        for reason, events in self._bad_events.items():
            body = json.encode([fields for fields, _ in events])
            set_aside(PostRow.of(self._tenant.pk, events[0][1], "events", body), reason, len(events))
            self._outcomes[Outcome.SET_ASIDE, reason] += len(events)


def _gather(claimed: Claim, singly: bool) -> Iterator[dict[int, PostRow]]:
    """Until its turn comes, a worker also takes the posts that arrive, which would otherwise wait a turn longer."""
    if singly:
        yield dict(islice(claimed.posts.items(), 1))
        return
    deadline = time.monotonic() + GATHER_SECONDS
    yield from _groups(claimed.posts)
    while claimed.ahead and not (claimed.is_full or claimed.is_cut_short) and time.monotonic() < deadline:
        arrived = claimed.extend()
        if claimed.is_full:
            wake(claimed.tenant_id, for_backlog=True)
        yield from _groups(arrived)
        if claimed.ahead and not arrived:
            time.sleep(LOOK_SECONDS)


def _groups(letters: dict[int, PostRow]) -> Iterator[dict[int, PostRow]]:
    """Small posts are read together, and large ones alone."""
    group: dict[int, PostRow] = {}
    size = 0
    for post, letter in letters.items():
        group[post] = letter
        size += letter.expanded_bytes
        if size >= GROUP_BYTES:
            yield group
            group, size = {}, 0
    if group:
        yield group


def _reason(what: str, error: Exception) -> str:
    """An exception's message could quote the event, so only its type is kept. Outages are no fault of the event."""
    if is_outage(error) or isinstance(error, WrongKey | GiveWay):
        raise error
    if isinstance(error, TooSlow):
        return TOO_SLOW
    logger.error(what, exc_info=error)
    return f"{what} ({type(error).__name__})."
