"""Senders' clocks are trusted, unless what they say is absurd."""

from common.units import DAY

YEAR_2020 = 1_577_836_800
# Positions (`at`) are in microseconds. This one is after all others, and leaves room in a bigint.
END_OF_TIME = 2**62
LAST_POSITION = END_OF_TIME // 2


def plausible(ts: float | None, now: float) -> float | None:
    return ts if ts is not None and YEAR_2020 <= ts <= now + DAY else None


def position_of(seconds: float) -> int:
    return 0 if seconds < 0 else round(seconds * 1e6) if seconds < LAST_POSITION / 1e6 else LAST_POSITION
