"""Counting the workers that die on the same posts, such as by lack of memory, to find the poison message among them.

The counts are in the broker, since a dead worker's transaction is undone. Losing them only costs time.
"""

from typing import Self

from telemetry.inbox.claims import Claim
from telemetry.inbox.wake import broker

# After `CRASHES_BEFORE_SINGLY` crashes on a claim, its posts are drained one at a time. After
# `CRASHES_BEFORE_SET_ASIDE` crashes on one post, that post is set aside.
CRASHES_BEFORE_SINGLY, CRASHES_BEFORE_SET_ASIDE = 2, 5
REMEMBERED_SECONDS = 3600


class CrashCounter:
    """Counts an attempt on entry, and clears the count on exit, which a worker that is killed never reaches."""

    def __init__(self, claim: Claim) -> None:
        self._first, self._last = min(claim.posts), max(claim.posts)
        self._attempts_key = f"turnlight:draining:{claim.tenant_id}:{self._first}"
        self._suspects_key = f"turnlight:suspects:{claim.tenant_id}"
        self.takes_one_post = self.gives_up_on_it = False

    def __enter__(self) -> Self:
        commands = broker().pipeline(transaction=False)
        commands.incr(self._attempts_key)
        commands.expire(self._attempts_key, REMEMBERED_SECONDS)
        commands.get(self._suspects_key)
        attempts, _, suspects = commands.execute()
        crashes, last_suspect = attempts - 1, int(suspects or 0)
        if crashes >= CRASHES_BEFORE_SINGLY and self._first > last_suspect:
            # Any post of the claim may be the cause, so all are marked as suspects. Otherwise each post ahead of the
            # poison one would cost as many crashes again.
            broker().set(self._suspects_key, last_suspect := self._last, ex=REMEMBERED_SECONDS)
        self.takes_one_post = self._first <= last_suspect
        self.gives_up_on_it = crashes >= CRASHES_BEFORE_SET_ASIDE
        return self

    def __exit__(self, *_: object) -> None:
        broker().delete(self._attempts_key)
