"""The shapes in which the published prices are kept. Pure."""

import re
from typing import Any

from msgspec import Raw, Struct

from common.units import DAY
from runs.pricing.rates import Rates

# A kind of test, and the text that it compares with or the tests that it joins.
Clause = tuple[str, Any]


class Period(Struct, array_like=True):
    # Each applies to a whole call that has more input tokens than its number. The first is the usual one.
    tiers: list[tuple[int, Rates]]
    since: float = 0
    # When it begins and ends each day, in seconds from midnight UTC.
    daily: tuple[int, int] | None = None

    def covers(self, ts: float) -> bool:
        if self.daily is None:
            return ts >= self.since
        begins, ends = self.daily
        return (ts - begins) % DAY < (ends - begins) % DAY


class Listing(Struct, array_like=True):
    model: str
    names: Clause
    # The last that covers a call applies, or else the first.
    periods: list[Period]
    least_seconds: float


class Provider(Struct, array_like=True):
    id: str
    names: Clause | None
    own_models: Clause | None
    # Those whose models it also sells, at their prices.
    resells: list[str]
    # A packed list of `Listing`, opened only to look up a name that is new to this process.
    listings: Raw


def matches(clause: Clause | None, name: str) -> bool:
    match clause:
        case ("equals", text):
            return bool(name == text.lower())
        case ("starts_with", text):
            return name.startswith(text.lower())
        case ("ends_with", text):
            return name.endswith(text.lower())
        case ("contains", text):
            return text.lower() in name
        case ("regex", pattern):
            return bool(re.search(pattern, name))
        case ("or_", parts):
            return any(matches(part, name) for part in parts)
        case ("and_", parts):
            return all(matches(part, name) for part in parts)
    return False
