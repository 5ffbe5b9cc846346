"""Senders' clocks are trusted, unless what they say is absurd."""

YEAR_2020 = 1_577_836_800
DAY_SECONDS = 86_400
# In microseconds, with room left in a bigint.
END_OF_TIME = 2**62


def plausible(ts: float | None, now: float) -> float | None:
    return ts if ts is not None and YEAR_2020 <= ts <= now + DAY_SECONDS else None


def position_of(seconds: float) -> int:
    return round(min(max(seconds * 1e6, 0), END_OF_TIME // 2))
