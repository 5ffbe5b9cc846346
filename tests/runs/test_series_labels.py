"""Senders choose the labels of charts, so their number is capped."""

import time

import pytest

from alerts.evaluation import evaluate
from alerts.models import Rule
from common.units import DAY
from privacy.expiry.housekeeping import tidy
from runs.derive import series_labels
from runs.models import LabelValue
from runs.rewrite.rebuild import rebuild
from tests.readers import Reader, call, turn
from tests.runs.senders import rollups_of, total


@pytest.fixture
def two_of_each(monkeypatch):
    monkeypatch.setattr(series_labels, "MOST_VALUES", {})
    monkeypatch.setattr(series_labels, "MOST_VALUES_BY_DEFAULT", 2)


def runs_by_agent(viewer):
    return {agent["agent"]: agent["runs"] for agent in viewer.get("/agents")["agents"]}


def post_agents(sender, names, arrived_at):
    calls = [call(f"{name} {arrived_at}", turn(), agent=name, at=arrived_at - 60) for name in names]
    sender.post([event for events in calls for event in events], arrived_at=arrived_at)


def test_agents_past_the_cap_are_charted_as_other_and_their_runs_keep_their_names(sender, other_sender, viewer):
    sender.post([event for number in range(600) for event in call(f"call-{number}", agent=f"agent-{number}")])
    other_sender.post(call("call", agent="agent-599"))

    runs = runs_by_agent(viewer)
    assert (len(runs), runs["other"], sum(runs.values())) == (251, 350, 600)
    assert viewer.ids(agent="agent-599") == ["call-599"]
    assert total(other_sender.tenant, "runs", agent="agent-599") == 1


@pytest.mark.usefixtures("two_of_each")
@pytest.mark.parametrize("label", ["agent", "version", "environment", "tag.customer"])
def test_a_run_past_a_cap_is_counted_once_however_it_changes(sender, viewer, label):
    admin = Reader(sender.tenant, "admin")
    admin.client.patch("/settings", {"declared_tags": ["customer"]}, "application/json")
    for value in "abcd":
        labels = {"tags": {"customer": value}} if label == "tag.customer" else {label: value}
        for event in call(value, turn(), turn(), **labels):
            sender.post(event)
    charts = rollups_of(sender.tenant)

    admin.client.delete("/runs/a"), admin.client.delete("/runs/c")
    sender.tenant.refresh_from_db()
    list(rebuild(sender.tenant))

    assert rollups_of(sender.tenant) == charts
    column = "tags__customer" if label == "tag.customer" else label
    assert [total(sender.tenant, "turns", **{column: value}) for value in ("a", "b", "c", "other")] == [2, 2, 0, 4]


@pytest.mark.usefixtures("two_of_each")
def test_each_month_has_room_again_and_last_months_agents_keep_theirs(sender, viewer):
    now = time.time()
    last_month = now - (time.gmtime(now).tm_mday + 1) * DAY
    post_agents(sender, ["desk", "sales", "late"], last_month)

    post_agents(sender, ["junk", "late", "more junk", "desk"], now)

    assert runs_by_agent(viewer) == {"desk": 2, "sales": 1, "junk": 1, "late": 1, "other": 2}


def test_a_months_values_are_forgotten_once_its_runs_have_gone(sender):
    post_agents(sender, ["desk"], time.time() - 100 * DAY)
    tidy(time.time())
    assert LabelValue.objects.count() == 1

    sender.tenant.runs.all().delete()
    tidy(time.time())
    assert LabelValue.objects.count() == 0


@pytest.mark.usefixtures("two_of_each")
def test_a_rule_on_an_agent_past_the_cap_says_that_it_cannot_see_it(sender):
    post_agents(sender, ["desk", "sales", "late"], time.time())
    for agent in ("desk", "late"):
        rule = Rule.objects.create(tenant=sender.tenant, metric="wait", statistic="p95", above=100, agent=agent)
        evaluate(rule, time.time())

    states = Rule.objects.order_by("agent").values_list("firing", "problem")
    assert [(firing, "charted as `other`" in problem) for firing, problem in states] == [(True, False), (False, True)]
