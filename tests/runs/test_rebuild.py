"""Charts and alerts never read a rebuild's partial figures."""

import time

import pytest

from alerts.evaluation import evaluate
from alerts.models import Delivery, Rule
from runs.models import RebuiltRollup, Rollup
from runs.rewrite.rebuild import rebuild
from runs.rollups.merge import merge_all
from tests.readers import Reader, call, turn
from tests.runs.senders import rollups_of, total


@pytest.fixture(autouse=True)
def calls(sender, monkeypatch):
    monkeypatch.setattr("runs.rewrite.batches.RUNS_AT_ONCE", 1)
    for name, wait in (("slow", 9000), ("a", 500), ("b", 500), ("c", 500)):
        sender.post(call(name, turn(wait=wait), at=time.time() - 60, end=None))


def test_no_rule_fires_or_recovers_during_a_rebuild(sender):
    fields = {"tenant": sender.tenant, "metric": "wait", "emails": ["team@example.com"], "above": 2000}
    for statistic in ("p50", "p99"):
        Rule.objects.create(name=statistic, statistic=statistic, **fields)

    def states():
        merge_all()
        for rule in Rule.objects.all():
            evaluate(rule, time.time())
        return list(Rule.objects.order_by("name").values_list("firing", "calm_since"))

    assert states() == [(False, None), (True, None)]
    assert [states() for _ in rebuild(sender.tenant)] == [[(False, None), (True, None)]] * 4
    assert Delivery.objects.count() == 1


def test_what_arrives_or_is_erased_during_a_rebuild_shows_at_once_and_is_counted_once(sender):
    rebuilding = rebuild(sender.tenant)
    next(rebuilding)

    for name in ("slow", "b", "new"):
        sender.post(call(name, turn(wait=100), at=time.time() - 30)[1:])
    Reader(sender.tenant, "admin").client.delete("/runs/c")
    merge_all()

    charts = rollups_of(sender.tenant)
    assert total(sender.tenant, "wait") == 10_800
    list(rebuilding)
    assert (rollups_of(sender.tenant), RebuiltRollup.objects.count()) == (charts, 0)


def test_a_rebuild_that_is_cut_short_changes_no_chart_and_the_next_one_mends_a_wrong_one(sender):
    charts, rebuilding = rollups_of(sender.tenant), rebuild(sender.tenant)
    next(rebuilding)
    rebuilding.close()
    merge_all()
    assert rollups_of(sender.tenant) == charts

    Rollup.objects.update(sum=1)
    list(rebuild(sender.tenant))

    assert rollups_of(sender.tenant) == charts
