"""One drain: claim a tenant's oldest posts, prepare them, wait for its turn, and append, all in one transaction."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from django.db import transaction

from common.sql import instances
from runs.pipeline.batches import Context, IncomingEvent
from runs.scheduling import slices
from runs.scheduling.crashes import CrashCounter
from runs.scheduling.isolation import IsolatingPipeline
from runs.scheduling.watchdog import GiveWay, Watchdog
from telemetry.inbox.claims import Claim
from telemetry.inbox.posts import PostRow, remove_posts
from telemetry.inbox.wake import wake
from tenants.models import Tenant

GROUP_BYTES = 8 * 1024
# A worker that waits for its turn goes on taking posts for up to `GATHER_SECONDS`, and looks every `LOOK_SECONDS`.
GATHER_SECONDS, LOOK_SECONDS = 0.5, 0.005


def drain(tenant_id: int, scale: float = 1) -> bool:
    """Returns whether it worked on any posts. `scale` multiplies how much it takes, and for how long.

    Only the worker with the oldest posts is sure to be kept on. Those behind it give way if they are slow or kept
    waiting, so that one tenant never holds more than one worker for long. A fault of the system is raised, and
    leaves every post in the inbox.
    """
    try:
        with _without_collecting(), transaction.atomic():
            claim = Claim(tenant_id, scale)
            if not claim.posts or (claim.ahead and slices.is_kept_to_one_worker(tenant_id)):
                return False
            # Posts that arrive from now on queue a drain themselves, but those that did not fit in the claim need one.
            if claim.is_full:
                wake(tenant_id, for_backlog=True)
            taken = _process(claim)
    except (GiveWay, TimeoutError):
        slices.keep_to_one_worker(tenant_id)
        taken = 0
    if taken < len(claim.posts) or claim.is_cut_short or slices.is_kept_to_one_worker(tenant_id):
        wake(tenant_id)
    return True


def _process(claim: Claim) -> int:
    """Returns how many of the claimed posts it took. The rest are free again when the transaction ends."""
    [tenant] = instances(Tenant, "id = %s", claim.tenant_id)
    watchdog = Watchdog(claim.scale)
    pipeline = IsolatingPipeline(Context(tenant, watchdog.guard))
    with CrashCounter(claim) as crashes, watchdog.watching():
        taken, incoming = _prepare(claim, pipeline, crashes, watchdog)
        if not claim.await_turn():
            return 0
        pipeline.append(incoming)
        pipeline.record_outcomes()
    remove_posts(taken)
    # Freeing the events takes a tenth of an append, so it waits until the next worker has its turn.
    transaction.on_commit(incoming.clear)
    return len(taken)


def _prepare(
    claim: Claim, pipeline: IsolatingPipeline, crashes: CrashCounter, watchdog: Watchdog
) -> tuple[list[int], list[IncomingEvent]]:
    """Returns the ids of the posts that it got to within its share of time, and their events."""
    first = dict(islice(claim.posts.items(), 1))
    if crashes.gives_up_on_it:
        pipeline.give_up_on(*first.values())
        return list(first), []
    taken: list[int] = []
    incoming: list[IncomingEvent] = []
    others = slices.OthersWatch(claim)
    for group in [first] if crashes.takes_one_post else _gather(claim):
        others.check()
        watchdog.may_give_way = bool(claim.ahead)
        watchdog.allow_for(max(post.expanded_bytes for post in group.values()))
        taken += group
        incoming += pipeline.prepare(group.values())
        if watchdog.had_its_share:
            break
    watchdog.may_give_way = False
    return taken, incoming


def _gather(claim: Claim) -> Iterator[dict[int, PostRow]]:
    """Until its turn comes, a worker also takes the posts that arrive, which would otherwise wait a turn longer."""
    deadline = time.monotonic() + GATHER_SECONDS
    yield from _groups(claim.posts)
    while claim.ahead and not (claim.is_full or claim.is_cut_short) and time.monotonic() < deadline:
        arrived = claim.extend()
        if claim.is_full:
            wake(claim.tenant_id, for_backlog=True)
        yield from _groups(arrived)
        if claim.ahead and not arrived:
            time.sleep(LOOK_SECONDS)


def _groups(posts: dict[int, PostRow]) -> Iterator[dict[int, PostRow]]:
    """Small posts are read together, and large ones alone."""
    group: dict[int, PostRow] = {}
    size = 0
    for post_id, post in posts.items():
        group[post_id] = post
        size += post.expanded_bytes
        if size >= GROUP_BYTES:
            yield group
            group, size = {}, 0
    if group:
        yield group


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A drain makes many objects and almost no cycles. Looking for cycles meanwhile adds a third to its cost."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
