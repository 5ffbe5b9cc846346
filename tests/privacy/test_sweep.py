import io
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from common.models import JobHealth
from privacy import tasks
from privacy.expiry.sweep import sweep
from runs.models import Block, Rollup, Run, RunName, Series, Words
from runs.rewrite.rebuild import rebuild
from runs.rollups.merge import merge_all
from telemetry.inbox.posts import PostRow, set_aside
from telemetry.models import IngestCount, SetAside
from tenants.models import Tenant
from tests.readers import call, turn
from tests.runs.senders import rollups_of, total
from tests.stores import columns_holding, tables_about

DAY = 86_400


def post_call(sender, run_id, days_ago, word="marmalade", **options):
    at = time.time() - days_ago * DAY - 100
    turns = turn(f"Some {word}, my name is Zelda Quimby", tool=("find", 40)), turn(agent=f"{word} it is")
    errors = [{"type": "error", "source": "LLM", "error": f"No {word} today"}]
    sender.post(call(run_id, *turns, errors, at=at, user_id=f"u-{word}", **options), arrived_at=at)
    return sender.run(run_id)


def swept(days_ahead=0):
    done = sweep(time.time() + days_ahead * DAY)
    merge_all()
    assert not done["failed"]
    return done


def test_nothing_is_deleted_until_a_period_is_set(sender):
    post_call(sender, "old", 300)
    swept(days_ahead=3000)
    assert "Block.packed_texts" in columns_holding("marmalade")
    assert JobHealth.objects.filter(job="retention").exists()


@pytest.mark.usefixtures("any_size")
def test_expired_content_is_nowhere_and_viewers_see_what_they_saw(sender, other_sender, admin, viewer):
    old = post_call(sender, "old", 31)
    post_call(sender, "new", 29, "chutney"), post_call(other_sender, "old", 31, "pickle")

    def seen():
        return [viewer.run("old", part) for part in ("/turns", "/spans")], viewer.run("old"), rollups_of(sender.tenant)

    before = seen()
    assert columns_holding("quimby") == {"Run.sealed_memory"}
    admin.set(content_days=30)
    assert swept()["content"] == 1
    before[1].update(content_expired=True, generation=before[1]["generation"] + 1)
    assert seen() == before
    assert columns_holding("marmalade") == set()
    assert not Words.objects.filter(run=old).exists()
    assert (admin.ids(q="chutney"), admin.ids(q="marmalade")) == (["new"], [])
    assert "Block.packed_texts" in columns_holding("pickle")
    assert admin.ids(user_id="u-marmalade") == ["old"]
    assert swept()["content"] == 0
    list(rebuild(sender.tenant))
    assert seen() == before


def test_a_period_of_zero_expires_what_is_stored_even_of_a_run_that_goes_on(sender, admin):
    post_call(sender, "live", 0, end=None)
    admin.set(content_days=0)
    sender.post({"run_id": "live", "type": "message", "role": "user", "text": "More marmalade"})
    swept()
    assert columns_holding("marmalade") == columns_holding("quimby") == set()


def test_a_run_that_receives_events_after_its_content_expired_expires_again(sender, admin):
    post_call(sender, "old", 31)
    admin.set(content_days=30)
    swept()
    sender.post({"run_id": "old", "type": "message", "role": "user", "text": "Late marmalade"})
    assert columns_holding("marmalade")
    swept()
    assert columns_holding("marmalade") == set()


def test_retention_counts_from_arrival_and_not_from_the_senders_clock(sender, admin):
    sender.post(call("imported", turn(), at=time.time() - 90 * DAY))
    sender.post(call("fast clock", turn()), arrived_at=time.time() - 31 * DAY)
    admin.set(run_days=30)
    swept()
    assert admin.ids() == ["imported"]


@pytest.mark.usefixtures("any_size")
def test_an_expired_run_leaves_no_row_and_its_metrics_survive_a_rebuild(sender, admin):
    old = post_call(sender, "old", 31)
    post_call(sender, "new", 1, "chutney")
    charts = rollups_of(sender.tenant)
    assert {"Block", "Turn", "Words", "Failure", "RunName"} <= tables_about(old)
    admin.set(run_days=30)
    assert swept()["runs"] == 1
    assert (admin.ids(), tables_about(old)) == (["new"], set())
    assert rollups_of(sender.tenant) == charts
    call_command("rebuild", stdout=io.StringIO())
    assert rollups_of(sender.tenant) == charts
    assert total(sender.tenant, "runs") == 2


@pytest.mark.usefixtures("any_size")
def test_runs_that_expire_in_the_middle_of_a_rebuild_are_counted_once(sender, admin, monkeypatch):
    monkeypatch.setattr("runs.rewrite.batches.RUNS_AT_ONCE", 1)
    for run_id in "abc":
        post_call(sender, run_id, 31)
    charts, rebuilding = rollups_of(sender.tenant), rebuild(sender.tenant)
    next(rebuilding)
    admin.set(run_days=30)
    swept()
    list(rebuilding)
    assert (admin.ids(), rollups_of(sender.tenant)) == ([], charts)


def test_a_held_run_is_skipped_until_it_is_released(sender, admin):
    post_call(sender, "held", 31)
    admin.send("put", "/runs/held/hold")
    admin.set(content_days=0, run_days=30)
    swept()
    assert admin.ids(q="marmalade") == ["held"]
    admin.delete("/runs/held/hold")
    swept()
    assert admin.ids() == []


def test_a_run_period_of_zero_lets_a_call_end_first(sender, admin):
    post_call(sender, "live", 0, end=None), post_call(sender, "ended", 0)
    admin.set(run_days=0)
    swept()
    assert admin.ids() == ["live"]


def test_expired_metrics_leave_no_rollup_label_or_count(sender, other_sender, admin):
    post_call(sender, "old", 40, version="quince"), post_call(sender, "new", 5), post_call(other_sender, "old", 40)
    IngestCount.objects.create(tenant=sender.tenant, hour=3600, outcome="accepted", count=1, last_at=1)
    admin.set(metric_days=30)
    swept()
    assert (total(sender.tenant, "runs"), total(other_sender.tenant, "runs")) == (1, 1)
    admin.set(run_days=30)
    swept()
    assert not Rollup.objects.filter(series__tenant=sender.tenant, start__lt=time.time() - 31 * DAY).exists()
    assert not Series.objects.filter(version="quince").exists()
    assert [count.hour > 3600 for count in sender.tenant.ingest_counts.all()] == [True]
    assert total(sender.tenant, "runs") == 1


def test_set_aside_batches_dialogue_memory_and_sessions_expire_by_themselves(sender):
    post_call(sender, "call", 0)
    set_aside(PostRow.of(sender.tenant.pk, time.time(), "events", b"[]"), "A reason.", 0)
    Session.objects.create(session_key="over", expire_date=timezone.now() - timedelta(seconds=1))
    swept(days_ahead=6.9)
    assert (SetAside.objects.count(), columns_holding("quimby")) == (1, {"Run.sealed_memory"})
    swept(days_ahead=7.1)
    assert (SetAside.objects.count(), columns_holding("quimby"), Session.objects.count()) == (0, set(), 0)


@pytest.mark.parametrize("content_days", [None, 1])
def test_a_runs_damaged_memory_does_not_stop_a_sweep(sender, content_days):
    post_call(sender, "call", 0)
    Run.objects.update(sealed_memory=bytes(40))
    Tenant.objects.update(content_days=content_days)
    swept(days_ahead=7.1)
    assert sender.run("call").sealed_memory is None


def test_tombstones_expire_after_thirty_days(sender, admin):
    post_call(sender, "room", 0)
    admin.delete("/runs/room")
    swept(days_ahead=29)
    assert post_call(sender, "room", 0) is None
    swept(days_ahead=31)
    assert not RunName.objects.exists()
    assert post_call(sender, "room", 0)


def test_idle_tenants_cost_no_statements(sender, django_assert_max_num_queries):
    periods = {"content_days": 30, "run_days": 90, "metric_days": 400, "metrics_swept_at": time.time()}
    Tenant.objects.bulk_create(Tenant(slug=f"t{n}", **periods) for n in range(200))
    sweep(thorough=False)
    with django_assert_max_num_queries(7):
        tasks.sweep_expired()


def test_one_tenants_failure_does_not_keep_anothers_data(sender, other_sender):
    post_call(sender, "broken", 31), post_call(other_sender, "old", 31, "pickle")
    Tenant.objects.update(content_days=1)
    with connection.cursor() as cursor:
        cursor.execute(f"ALTER TABLE runs_block ADD CHECK (run_id <> {sender.run('broken').pk}) NOT VALID")
    assert sweep()["failed"] == 1
    assert columns_holding("pickle") == set()
    assert not JobHealth.objects.filter(job="retention").exists()


@pytest.mark.django_db(transaction=True)
def test_sweeps_at_once_count_each_run_once(sender, monkeypatch):
    monkeypatch.setattr("runs.rewrite.batches.EVENTS_AT_ONCE", 20)
    at = time.time() - 31 * DAY
    sender.post([e for n in range(12) for e in call(f"r{n}", *[turn()] * (n % 5), at=at)], arrived_at=at)
    charts = rollups_of(sender.tenant)
    Tenant.objects.update(run_days=30)

    def sweep_and_close(_):
        try:
            return sweep()
        finally:
            connection.close()

    with ThreadPoolExecutor(3) as threads:
        done = list(threads.map(sweep_and_close, range(3)))
    assert (sum(each["runs"] for each in done), sum(each["failed"] for each in done)) == (12, 0)
    list(rebuild(sender.tenant))
    assert (Run.objects.count(), Block.objects.count(), rollups_of(sender.tenant)) == (0, 0, charts)


def test_the_command_sweeps_now_and_says_what_went(sender, admin):
    post_call(sender, "older", 91), post_call(sender, "old", 31)
    admin.set(content_days=30, run_days=90)
    call_command("retention", stdout=(said := io.StringIO()))
    assert said.getvalue().startswith("Deleted 1 runs, the content of 1 more")
