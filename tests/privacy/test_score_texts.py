"""Free text that is sent as a score's value is content, also where an earlier release stored it as a fact."""

import time
from importlib import import_module

import pytest
from django.apps import apps

from alerts.blame import blame_for
from alerts.models import Delivery, Rule
from privacy.expiry.content import expire_content
from privacy.expiry.sweep import sweep
from runs.models import Series
from runs.rewrite.rebuild import rebuild
from runs.rollups.merge import merge_all
from telemetry.sources.scores import is_free_text
from tests.api.test_reading import text_at
from tests.privacy.test_tenant_settings import apply_rules
from tests.readers import call, turn
from tests.runs.senders import own, total
from tests.stores import columns_holding

TEXT = "The caller is divorcing and wants out"
CONTENT = {"Block.packed_content", "Run.packed_tally"}


@pytest.mark.parametrize(
    "label", ["booked", "not_resolved", "wrong number", "transferred to human agent", "Dr. visit", "4.5", "予約済み"]
)
def test_a_short_label_is_a_fact(label):
    assert not is_free_text(label)


@pytest.mark.parametrize("label", ["transferido a un agente", "prise de rendez-vous", "an Mitarbeiter weitergeleitet"])
def test_a_label_in_another_language_is_a_fact(label):
    assert not is_free_text(label)


@pytest.mark.parametrize("text", [TEXT, "she is pregnant", "Very rude caller.", "a\nb", "x" * 61, "怒っていました。"])
def test_a_long_or_sentence_like_value_is_free_text(text):
    assert is_free_text(text)


@pytest.mark.parametrize("text", ["elle est enceinte", "Ella está embarazada", "er hat Krebs", "वह गर्भवती है"])
def test_a_statement_in_another_language_is_free_text(text):
    assert is_free_text(text)


@pytest.fixture(params=["today", "by an earlier release"])
def scored(request, sender, monkeypatch):
    with monkeypatch.context() as patch:
        if request.param != "today":
            patch.setattr("telemetry.sources.own.reading.is_free_text", lambda value: False)
        scores = {"summary": TEXT, "outcome": "wrong number"}
        sender.post(call("call", turn()) + [own("score", name=name, value=value) for name, value in scores.items()])


def replies_to(reader):
    parts = ("", "/status", "/events", "/turns", "/narrate", "/overview")
    paths = [*(f"/runs/call{part}" for part in parts), "/runs", "/runs?format=csv", "/agents", "/metrics", "/live"]
    return {path: text_at(reader, path) for path in paths}


@pytest.mark.django_db(transaction=True)
def test_members_read_the_text_and_viewers_get_it_nowhere(scored, member, viewer):
    assert member.run("call")["scores"] == {"summary": TEXT, "outcome": "wrong number"}
    replies = replies_to(member)
    assert [part for part in ("events", "turns", "narrate") if TEXT not in replies[f"/runs/call/{part}"]] == []
    assert viewer.run("call")["scores"] == {"summary": None, "outcome": "wrong number"}
    assert [path for path, reply in replies_to(viewer).items() if "divorcing" in reply] == []
    assert (viewer.ids(**{"score.summary": TEXT}), viewer.ids(**{"score.outcome": "wrong number"})) == ([], ["call"])


@pytest.mark.parametrize("mend", ["rebuild", "apply", "sweep"])
def test_the_text_ends_up_in_content_alone(scored, tenant, admin, mend):
    {"rebuild": lambda: list(rebuild(tenant)), "apply": lambda: apply_rules(admin), "sweep": sweep}[mend]()
    assert columns_holding("divorcing") == CONTENT
    assert admin.run("call")["scores"]["summary"] == TEXT
    assert total(tenant, "score.summary=(other)") == total(tenant, "score.summary=*") == 1


@pytest.mark.parametrize("by", ["expiry", "erasure"])
def test_the_text_goes_with_the_content(scored, tenant, admin, by):
    if by == "expiry":
        expire_content(tenant, list(tenant.runs.all()), tenant.runs.all())
    else:
        admin.delete("/runs/call")
    merge_all()
    assert columns_holding("divorcing") == set()


def test_a_tenant_that_keeps_no_content_stores_no_text(sender, admin):
    admin.set(content_days=0)
    sender.post(own("score", name="summary", value=TEXT))
    assert columns_holding("divorcing") == set()


def test_an_alert_quotes_no_score(scored, tenant):
    rule = Rule(tenant=tenant, metric="score.outcome=booked", statistic="rate", window_seconds=900, below=0.5)
    assert [example.text for example in blame_for(rule, None, time.time()).examples] == ["Has another label"]


def test_the_upgrade_takes_scores_out_of_the_delivery_log(tenant):
    rule = Rule.objects.create(tenant=tenant, metric="score.matched=*")
    notice = {"examples": [{"run": 1, "turn": None, "text": "Scored Thorne"}]}
    Delivery.objects.create(rule=rule, tenant=tenant, created_at=0, notice=notice)
    import_module("privacy.migrations.0003_clear_labels").unquote_scores(apps, None)
    assert columns_holding("Thorne") == set()


def test_a_series_that_an_earlier_release_left_empty_goes_without_metric_retention(tenant):
    Series.objects.create(tenant=tenant, key=1, metric="score.matched=Thorne", tags={})
    sweep()
    assert columns_holding("Thorne") == set()
