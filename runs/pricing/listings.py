"""The records in which the published prices are kept."""

import re
from typing import Any

from msgspec import Raw, Struct

from common.units import DAY
from runs.pricing.rates import Rates

# A pattern is a kind of test, and the text that it compares with or the patterns that it joins.
NamePattern = tuple[str, Any]


class Period(Struct, array_like=True):
    # A tier's rates apply to the whole of a call that has more input tokens than its number. The first tier is the
    # usual one.
    tiers: list[tuple[int, Rates]]
    since: float = 0
    # A period that recurs daily begins and ends at these seconds from midnight UTC.
    daily: tuple[int, int] | None = None

    def covers(self, ts: float) -> bool:
        if self.daily is None:
            return ts >= self.since
        begins, ends = self.daily
        return (ts - begins) % DAY < (ends - begins) % DAY


class Listing(Struct, array_like=True):
    model: str
    names: NamePattern
    # The last period that covers a call applies, or else the first period.
    periods: list[Period]
    least_seconds: float


class Provider(Struct, array_like=True):
    id: str
    names: NamePattern | None
    own_models: NamePattern | None
    # These are the providers whose models this one also sells, at their prices.
    resells: list[str]
    # This is a packed list of `Listing`, which is decoded only to look up a name that is new to this process.
    listings: Raw


def matches(clause: NamePattern | None, name: str) -> bool:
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
