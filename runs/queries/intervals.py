"""95% confidence intervals from sketches. A bound is None where there are too few measurements for one."""

import math
from typing import TypedDict

from runs.queries.rollups import Measured
from runs.queries.stats import significant
from runs.rollups.sketch import RELATIVE_ERROR, value_of

Z = 1.96
LEAST_SAMPLES = 20


class Estimate(TypedDict):
    value: float
    low: float | None
    high: float | None


def percentile(measured: Measured, share: float) -> Estimate | None:
    """The interval lies between two order statistics, so it suits any distribution. It includes the sketch's error."""
    if not measured.count:
        return None
    spread = Z * math.sqrt(share * (1 - share) / measured.count)
    upper = share + spread + 1 / measured.count
    low, value, high = measured.percentiles(share - spread, share, upper)
    known = measured.count >= LEAST_SAMPLES and upper <= 1
    return _estimate(value, low - abs(low) * RELATIVE_ERROR, high + abs(high) * RELATIVE_ERROR, known)


def mean(measured: Measured) -> Estimate | None:
    if (value := measured.mean) is None:
        return None
    squares = sum(count * (value_of(bucket) - value) ** 2 for bucket, count in measured.sketch.items())
    spread = Z * math.sqrt(squares / max(1, measured.count - 1) / measured.count)
    return _estimate(value, value - spread, value + spread, measured.count >= LEAST_SAMPLES)


def rate(part: Measured, whole: Measured) -> Estimate | None:
    """Uses Wilson's interval, which stays sound at rates near zero."""
    if not (total := whole.count):
        return None
    value = min(1, part.count / total)
    centre = (value + Z**2 / (2 * total)) / (1 + Z**2 / total)
    spread = Z * math.sqrt(value * (1 - value) / total + Z**2 / (4 * total**2)) / (1 + Z**2 / total)
    return _estimate(value, max(0, centre - spread), min(1, centre + spread), total >= LEAST_SAMPLES)


def difference(base: Estimate, new: Estimate) -> Estimate:
    """Each side's distances to its bounds add in quadrature, which keeps a lopsided interval lopsided."""
    change = new["value"] - base["value"]
    if base["low"] is None or base["high"] is None or new["low"] is None or new["high"] is None:
        return _estimate(change, 0, 0, known=False)
    below = math.hypot(new["value"] - new["low"], base["high"] - base["value"])
    above = math.hypot(new["high"] - new["value"], base["value"] - base["low"])
    return _estimate(change, change - below, change + above, known=True)


def _estimate(value: float, low: float, high: float, known: bool) -> Estimate:
    return {
        "value": significant(value),
        "low": significant(low) if known else None,
        "high": significant(high) if known else None,
    }
