"""The stretch of time that a page covers: `range=24h`, which moves with the clock, or a fixed `since` and `until`."""

import math
import time
from dataclasses import dataclass

from django.http import QueryDict

from common.errors import RequestError
from common.units import DAY, HOUR, MINUTE
from runs.queries.stats import PeriodQuery

RANGES = {"15m": 15 * MINUTE, "1h": HOUR, "6h": 6 * HOUR, "24h": DAY, "7d": 7 * DAY, "30d": 30 * DAY}
# A step of under an hour is added up from minutes, which for a whole day would be 1,440 rollups in each series.
STEPS = (*(n * MINUTE for n in (1, 2, 5, 10, 15)), *(n * HOUR for n in (1, 2, 3, 6, 12)), DAY, 7 * DAY, 366 * DAY)
MOST_SLOTS = 60
LONGEST_SECONDS = 100 * 366 * DAY


@dataclass(frozen=True)
class Period:
    since: float
    until: float
    # This is None for a fixed period.
    range: str | None

    @property
    def step(self) -> int:
        return next((step for step in STEPS if (self.until - self.since) / step <= MOST_SLOTS), STEPS[-1])

    @property
    def choices(self) -> list[str]:
        return list(RANGES)

    def slots(self, step: int) -> list[int]:
        first = int(self.since // step)
        return [slot * step for slot in range(first, max(first + 1, math.ceil(self.until / step)))]

    def params(self) -> dict[str, str]:
        """Returns query parameters. A moving period has no end, so a sender whose clock runs fast still counts."""
        return {"since": str(self.since), "until": "" if self.range else str(self.until)}


def period_of(params: QueryDict, default: str = "24h") -> Period:
    now, fixed = time.time(), PeriodQuery.parse(params)
    if fixed.since is not None or fixed.until is not None:
        since, until = fixed.period()
        if until - since > LONGEST_SECONDS:
            raise RequestError("A page covers at most 100 years.")
        return Period(since, max(since, now) if fixed.until is None else until, None)
    name = params.get("range") or default
    if name not in RANGES:
        raise RequestError(f"`range` must be one of {', '.join(RANGES)}.")
    return Period(now - RANGES[name], now, name)
