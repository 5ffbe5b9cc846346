"""How much a worker takes on at once. Longer slices cost less per event, and keep other tenants waiting longer."""

from time import monotonic

from telemetry.inbox.claims import Claim
from telemetry.inbox.posts import oldest_arrivals

# Each run that a drain touches has a cost of its own, which more posts then share. Memory sets the limit.
LONG_SCALE = 2
# A worker takes long slices once it has served only one tenant for this long,
ALONE_SECONDS = 1.5
# but not for this long after that tenant's work was interleaved with another's.
SHARED_SECONDS = 10
LOOK_SECONDS = 0.05


class OthersWaiting(Exception):
    """A long slice is to be undone, and taken again in short ones."""


class Lookout:
    """Watches for other tenants' posts while a long slice is being read."""

    def __init__(self, claimed: Claim) -> None:
        self._claimed, self._next_at = claimed, 0.0

    def look(self) -> None:
        if self._claimed.is_long and monotonic() >= self._next_at:
            if oldest_arrivals().keys() - {self._claimed.tenant_id}:
                raise OthersWaiting
            self._next_at = monotonic() + LOOK_SECONDS


class Slices:
    """One worker's. It is only a guess at who will post next, so nothing depends on keeping it."""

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
