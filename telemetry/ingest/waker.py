"""Waking workers for new posts: at once for a quiet tenant, and less often for one that sends many."""

import asyncio
from collections import Counter

from telemetry.inbox.wake import wake

# The pause between wakes grows with the number of posts, so that a stream of small ones shares the cost of a drain.
PAUSE_SECONDS_PER_POST = 0.004
LONGEST_PAUSE_SECONDS = 0.1


class Waker:
    def __init__(self) -> None:
        self._posts_since_wake: Counter[int] = Counter()
        self._waking: dict[int, asyncio.Task[None]] = {}
        # With this lock, a hung broker blocks one thread and not the whole pool that checks keys and bodies.
        self._one_at_a_time = asyncio.Lock()

    def posted(self, tenant_id: int) -> None:
        self._posts_since_wake[tenant_id] += 1
        if tenant_id not in self._waking:
            self._waking[tenant_id] = asyncio.create_task(self._wake_while_posted(tenant_id))

    async def _wake_while_posted(self, tenant_id: int) -> None:
        try:
            while tenant_id in self._posts_since_wake:
                async with self._one_at_a_time:
                    posts = self._posts_since_wake.pop(tenant_id)
                    await asyncio.to_thread(wake, tenant_id)
                await asyncio.sleep(min(posts * PAUSE_SECONDS_PER_POST, LONGEST_PAUSE_SECONDS))
        finally:
            del self._waking[tenant_id]
