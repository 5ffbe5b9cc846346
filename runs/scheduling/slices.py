"""How much a worker takes on at once. Longer slices cost less per event, and keep other tenants waiting longer."""

from time import monotonic

from telemetry.inbox.claims import Claim
from telemetry.inbox.posts import oldest_arrivals
from telemetry.inbox.wake import broker

# A long slice is this many times a short one. Each run that a drain touches has a fixed cost, which more posts then
# share. Memory sets the limit.
LONG_SCALE = 2
# A worker takes long slices once it has served only one tenant for this long.
ALONE_SECONDS = 1.5
# It waits this long instead if that tenant's work was interleaved with another's.
SHARED_SECONDS = 10
LOOK_SECONDS = 0.05
# A tenant whose drain was slow is left to one worker for this long.
ONE_WORKER_SECONDS = 10


class OthersWaiting(Exception):
    """Other tenants have posts waiting, so a long slice is to be rolled back and taken again in short ones."""


class OthersWatch:
    """Watches for other tenants' posts while a long slice is being read."""

    def __init__(self, claim: Claim) -> None:
        self._claim, self._next_at = claim, 0.0

    def check(self) -> None:
        if self._claim.is_long and monotonic() >= self._next_at:
            if oldest_arrivals().keys() - {self._claim.tenant_id}:
                raise OthersWaiting
            self._next_at = monotonic() + LOOK_SECONDS


class Slices:
    """Chooses one worker's slice length. Its state only guesses who will post next, so losing it does no harm."""

    def __init__(self) -> None:
        self._tenant_id = 0
        self._short_until = 0.0
        self._last_served: dict[int, float] = {}

    def scale_for(self, tenant_id: int) -> float:
        now = monotonic()
        if tenant_id != self._tenant_id:
            is_back = now - self._last_served.get(tenant_id, -SHARED_SECONDS) < SHARED_SECONDS
            self._tenant_id, self._short_until = tenant_id, now + (SHARED_SECONDS if is_back else ALONE_SECONDS)
        self._last_served[tenant_id] = now
        return 1 if now < self._short_until else LONG_SCALE

    def shorten(self) -> None:
        self._short_until = monotonic() + SHARED_SECONDS


def keep_to_one_worker(tenant_id: int) -> None:
    broker().set(f"turnlight:slow:{tenant_id}", 1, ex=ONE_WORKER_SECONDS)


def is_kept_to_one_worker(tenant_id: int) -> bool:
    return bool(broker().exists(f"turnlight:slow:{tenant_id}"))
