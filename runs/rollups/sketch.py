"""A histogram with logarithmic buckets. Sketches add and subtract exactly, and any percentile is within 1%."""

import math
from collections import Counter
from collections.abc import Iterable

from msgspec import msgpack

from common.units import DAY, HOUR, MINUTE

# A sketch maps each bucket to how many measurements fell in it. Buckets sort as their values do, and 0 holds zero.
Sketch = dict[int, int]

STEPS = (MINUTE, HOUR, DAY)
RELATIVE_ERROR = 0.009
GROWTH = (1 + RELATIVE_ERROR) / (1 - RELATIVE_ERROR)
SMALLEST = 1e-9
_LOG_GROWTH = math.log(GROWTH)

unpack_sketch = msgpack.Decoder(Sketch).decode


def bucket_of(value: float) -> int:
    if abs(value) <= SMALLEST:
        return 0
    bucket = math.ceil(math.log(abs(value) / SMALLEST) / _LOG_GROWTH)
    return bucket if value > 0 else -bucket


def value_of(bucket: int) -> float:
    return math.copysign(SMALLEST * GROWTH ** abs(bucket) * 2 / (GROWTH + 1), bucket) if bucket else 0.0


def sketch_of(values: Iterable[float]) -> Sketch:
    sketch: Sketch = {}
    # Equal values are counted together, since counts and durations in whole milliseconds often repeat.
    for value, times in Counter(values).items():
        bucket = bucket_of(value)
        sketch[bucket] = sketch.get(bucket, 0) + times
    return sketch


def add_to(sketch: Sketch, other: Sketch, sign: int = 1) -> None:
    for bucket, count in other.items():
        if total := sketch.get(bucket, 0) + sign * count:
            sketch[bucket] = total
        else:
            del sketch[bucket]
