import pytest

from runs.scheduling import slices
from runs.scheduling.drain import drain
from telemetry.inbox import claims
from tests.stores import events_of

LOUD, QUIET = 1, 2


@pytest.fixture
def is_long(monkeypatch):
    worker = slices.Slices()

    def at(seconds, tenant_id):
        monkeypatch.setattr(slices, "monotonic", lambda: seconds)
        return worker.scale_for(tenant_id) > 1

    return at


def test_slices_grow_once_a_worker_has_had_one_tenant_to_itself(is_long):
    assert [is_long(0, QUIET), is_long(1, LOUD), is_long(2, LOUD), is_long(3, LOUD)] == [False, False, False, True]


def test_a_tenant_that_posts_now_and_then_keeps_the_slices_of_a_flood_short(is_long):
    found = []
    for second in range(40):
        if second % 8 == 0:
            is_long(second, QUIET)
        found.append(is_long(second, LOUD))

    assert not any(found[8:])
    assert [is_long(second, LOUD) for second in (41, 43)] == [False, True]


def test_a_long_slice_is_given_up_for_another_tenants_post_and_loses_nothing(sender, other_sender, monkeypatch):
    monkeypatch.setattr(claims, "CLAIM_BYTES", 200)
    for number in range(6):
        sender.queue({"run_id": "flood", "type": "note", "number": number, "padding": "x" * 20})
    assert drain(sender.tenant.pk, scale=2)
    assert sender.run("flood").event_count == 3
    other_sender.queue({"run_id": "quiet", "type": "note"})

    with pytest.raises(slices.OthersWaiting):
        drain(sender.tenant.pk, scale=2)
    sender.drain()

    assert [event.fields["number"] for event in events_of(sender.run("flood"))] == list(range(6))
