"""What a tenant's drains leave in the broker for one another. Losing it only costs time."""

from typing import Self

from telemetry.inbox.claims import Claim
from telemetry.inbox.wake import broker

# Workers that may die on the same claim before its posts are drained singly, and on one post before it is set aside.
DEATHS_BEFORE_SINGLY, DEATHS_BEFORE_SET_ASIDE = 2, 5
DEATHS_REMEMBERED_SECONDS = 3600
ONE_WORKER_SECONDS = 10


class Caution:
    """One drain's. A drain that begins and never leaves this was killed outright, say by lack of memory."""

    def __init__(self, tenant_id: int) -> None:
        self._tenant_id = tenant_id
        self._slow_key, self._suspects_key = f"turnlight:slow:{tenant_id}", f"turnlight:suspects:{tenant_id}"
        self._deaths_key: str | None = None
        # Whether to take only the first post, and whether to give that up.
        self.goes_singly = self.gives_up = False
        # As of the end of the drain.
        self.is_kept_to_one_worker = False

    def __enter__(self) -> Self:
        return self

    def begin(self, claimed: Claim) -> bool:
        """False if the claim is to be left to the worker ahead."""
        first, last = min(claimed.posts), max(claimed.posts)
        self._deaths_key = f"turnlight:draining:{self._tenant_id}:{first}"
        commands = broker().pipeline(transaction=False)
        commands.incr(self._deaths_key)
        commands.expire(self._deaths_key, DEATHS_REMEMBERED_SECONDS)
        commands.mget(self._suspects_key, self._slow_key)
        attempts, _, (suspects, is_slow) = commands.execute()
        deaths, last_suspect = attempts - 1, int(suspects or 0)
        if deaths >= DEATHS_BEFORE_SINGLY and first > last_suspect:
            # Any post of the claim may be the cause. Otherwise each one ahead of it would cost as many deaths again.
            broker().set(self._suspects_key, last_suspect := last, ex=DEATHS_REMEMBERED_SECONDS)
        self.goes_singly = first <= last_suspect
        self.gives_up = deaths >= DEATHS_BEFORE_SET_ASIDE
        return not (claimed.ahead and is_slow)

    def keep_to_one_worker(self) -> None:
        broker().set(self._slow_key, 1, ex=ONE_WORKER_SECONDS)

    def __exit__(self, *_: object) -> None:
        if self._deaths_key:
            commands = broker().pipeline(transaction=False)
            commands.delete(self._deaths_key)
            commands.exists(self._slow_key)
            self.is_kept_to_one_worker = bool(commands.execute()[1])
