"""Events that were acknowledged and are not in the log: those in the inbox, and those set aside."""

import json
from collections.abc import Callable, Iterator
from time import monotonic, sleep
from typing import Any, NamedTuple

from django.db import transaction

from common.connections import release_connection
from privacy.models import CallerBackfill
from telemetry.decode import decode
from telemetry.inbox.posts import PostRow
from telemetry.models import Post, SetAside
from telemetry.sources import read
from telemetry.sources.facts import Fields
from tenants.keycheck import is_damage
from tenants.models import Tenant
from tenants.vault import WrongKey

CATCH_UP_SECONDS = 25
POLL_SECONDS = 0.05


class Ids(NamedTuple):
    """The keyed hashes of one event's run ids, and the ids of its caller.

    If the event cannot be read, any of its strings could be an id, so `mentions` holds the hashes of them all.
    """

    runs: set[int]
    callers: list[str]
    mentions: set[int]

    def belongs_to(self, keys: set[int]) -> bool:
        return not (keys.isdisjoint(self.runs) and keys.isdisjoint(self.mentions))


def catch_up(tenant: Tenant) -> bool:
    """Waits for the workers to drain what is in the inbox now, and to finish any backfill. False if that takes long."""
    posts = Post.objects.filter(tenant=tenant).order_by("pk").values_list("pk", flat=True)
    waiting = posts.filter(pk__lte=posts.last() or 0)
    deadline = monotonic() + CATCH_UP_SECONDS
    while waiting.exists() or CallerBackfill.objects.filter(tenant=tenant).exists():
        if monotonic() > deadline:
            return False
        release_connection()
        sleep(POLL_SECONDS)
    return True


def set_aside_ids(tenant: Tenant) -> Iterator[Ids]:
    for batch in SetAside.objects.filter(tenant=tenant).iterator(chunk_size=10):
        yield from (_ids_of(tenant, event) for event in _events_of(batch))


def drop_set_aside(tenant: Tenant, is_erased: Callable[[Ids], bool]) -> None:
    """Drops the erased events and keeps the rest.

    A batch that cannot be decoded could be anyone's, so it is deleted.
    """
    for pk in SetAside.objects.filter(tenant=tenant).values_list("pk", flat=True):
        with transaction.atomic():
            row = SetAside.objects.filter(pk=pk)
            if (batch := row.select_for_update().first()) is None:
                continue
            events = _events_of(batch)
            kept = [event for event in events if not is_erased(_ids_of(tenant, event))]
            if not kept:
                row.delete()
            elif len(kept) < len(events):
                post = PostRow.of(tenant.pk, batch.arrived_at, "events", json.dumps(kept).encode())
                row.update(**post._asdict(), event_count=len(kept))


def _events_of(batch: SetAside) -> list[Fields]:
    post = PostRow(*(getattr(batch, name) for name in PostRow._fields))
    try:
        return list(decode(post.format, post.body()))
    except Exception as error:
        if isinstance(error, WrongKey) and not is_damage(error):
            raise
        return []


def _ids_of(tenant: Tenant, event: Fields) -> Ids:
    try:
        reading = read(event)
    except Exception:
        # Any of its strings could be the id.
        strings = list(_strings(event))
        return Ids(_hashes(tenant, event.get("run_id"), event.get("trace_id")), strings, _hashes(tenant, *strings))
    return Ids(_hashes(tenant, reading.run_id, reading.trace_id), [reading.user_id] if reading.user_id else [], set())


def _hashes(tenant: Tenant, *ids: object) -> set[int]:
    return {tenant.hash(text) for text in ids if isinstance(text, str)}


def _strings(event: Fields) -> Iterator[str]:
    values: list[Any] = [event]
    while values:
        value = values.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
