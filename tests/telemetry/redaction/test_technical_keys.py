import json
import random

import pytest

from telemetry.sources.values import unix_time
from tests.telemetry.redaction.scoring import REDACTOR, Run

CARD, AMEX = 4111111111111111, 378282246310005
KEYS = ["amount", "count", "ts", "start", "duration_ms", "trace_id", "span_id", "version", "id", "order_id", "status"]


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("value", [CARD, float(CARD), str(CARD), f"{CARD}.00", "4111.1111.1111.1111", AMEX, str(AMEX)])
def test_a_card_goes_under_any_technical_key(key, value):
    def shapes(value):
        return {key: value, "tags": {key: value}, "list": {key: [value]}, "json": json.dumps({key: value})}

    scan = REDACTOR.scan(shapes(value))

    assert scan.fields == shapes("[card]")
    assert scan.restate(str(value)) == "[card]"


def test_an_events_own_span_ids_stay_but_the_same_names_elsewhere_do_not():
    ids = {"trace_id": "4bf92f3577b34da6a3ce929d0e0e4736", "span_id": str(CARD), "parent_id": str(CARD)}
    span = {"type": "span", **ids, "links": [ids]}

    stored = Run().post(span | {"attributes": ids})

    assert stored == span | {"attributes": ids | {"span_id": "[card]", "parent_id": "[card]"}}


def test_nanoseconds_can_be_any_number_but_a_tag_cannot():
    fields = {"uptime_ns": CARD, "tags": {"uptime_ns": CARD}, "turnlight.tag.uptime_ns": CARD}

    assert REDACTOR.scan(fields).fields == fields | {
        "tags": {"uptime_ns": "[card]"},
        "turnlight.tag.uptime_ns": "[card]",
    }


def test_a_card_is_not_read_as_a_time():
    assert [unix_time(value) for value in (CARD, str(AMEX), 1798804800500000)] == [None, None, 1798804800.5]


def test_real_ids_times_and_durations_stay():
    rng = random.Random(5)
    for _ in range(3000):
        now, digits = rng.randrange(10**18, 21 * 10**17), str(rng.randrange(10**15, 10**16))
        times = [now // 10**power for power in (0, 3, 6, 9)]
        span = {"type": "span", "trace_id": digits * 2, "span_id": digits, "parent_id": digits[::-1], "start": now}
        span["attributes"] = {"ts": [*times, *map(str, times), now / 1e9], "score": rng.random()}
        span["attributes"] |= {"duration_ns": rng.randrange(10**16), "duration_us": rng.randrange(10**13)}
        span["result"] = json.dumps(span["attributes"])

        assert REDACTOR.scan(span).fields is span
