"""One damaged run harms only itself."""

import random
import time

import pytest
from django.db import connection

from common.units import DAY
from privacy.expiry.sweep import sweep
from privacy.rescan.job import advance_jobs
from runs.models import Block, Run
from runs.rewrite.lost_runs import mark_lost
from runs.rewrite.rebuild import RebuildFailed, rebuild
from runs.store.log.blocks import DAMAGED_TEXT, LAYERS
from tests.readers import call, turn
from tests.runs.senders import total
from tests.stores import tables_about

NAMES = ["before", "damaged", "after"]
PARTS = ["", "/turns", "/spans", "/overview", "/reviews"]


def flipped(packed, seed):
    altered, dice = bytearray(packed), random.Random(seed)
    altered[dice.randrange(len(altered))] ^= 1 << dice.randrange(8)
    return bytes(altered)


DAMAGES = {
    "garbage": lambda packed: b"not a block",
    "emptied": lambda packed: b"",
    "cut short": lambda packed: packed[: len(packed) // 2],
    **{f"bit {seed}": lambda packed, seed=seed: flipped(packed, seed) for seed in range(3)},
}


@pytest.fixture
def calls(sender):
    at = time.time() - 2 * DAY
    for name in NAMES:
        sender.post(call(name, turn("Where is my pickle?"), at=at), arrived_at=at)


def damage(sender, layer="packed_facts", how=DAMAGES["garbage"]):
    blocks = Block.objects.filter(run=sender.run("damaged"))
    blocks.update(**{layer: how(bytes(getattr(blocks.get(), layer)))})


def forbid_changing(name):
    with connection.cursor() as cursor:
        cursor.execute(f"""
            CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END';
            CREATE TRIGGER on_save BEFORE INSERT ON runs_run FOR EACH ROW WHEN (NEW.name = '{name}')
            EXECUTE FUNCTION refuse();
            CREATE TRIGGER on_delete BEFORE DELETE ON runs_run FOR EACH ROW WHEN (OLD.name = '{name}')
            EXECUTE FUNCTION refuse();
        """)


@pytest.mark.usefixtures("calls")
@pytest.mark.parametrize("how", DAMAGES)
@pytest.mark.parametrize("layer", LAYERS)
def test_a_run_with_a_damaged_block_can_be_read_added_to_and_erased(sender, admin, layer, how):
    damage(sender, layer, DAMAGES[how])
    run = sender.run("damaged")

    sender.post({"run_id": "damaged", "type": "message", "role": "user", "text": "My name is Marisol Quintero."})

    assert [event["seq"] for event in admin.run("damaged")["events"]] == list(range(1, run.event_count + 2))
    assert all(admin.run("damaged", part) for part in PARTS)
    assert {"before", "after"} <= set(admin.ids(q="pickle"))
    assert admin.delete("/runs/damaged") == {"erased_runs": 1}
    assert tables_about(run) == set()


@pytest.mark.usefixtures("calls")
def test_what_is_damaged_says_so(sender, admin):
    damage(sender)

    assert {event["type"] for event in admin.run("damaged")["events"]} == {"damaged"}
    assert admin.run("damaged", "/turns")["turns"][0]["user"] == DAMAGED_TEXT


@pytest.mark.usefixtures("calls", "any_size")
@pytest.mark.parametrize("period", ["content_days", "run_days"])
def test_a_damaged_run_expires_with_the_rest(sender, admin, period):
    damage(sender)
    admin.set(**{period: 0})

    assert sweep()["failed"] == 0
    assert not Block.objects.filter(packed_texts__isnull=False).exists()


@pytest.mark.usefixtures("calls")
def test_damaged_figures_stop_no_list_and_a_rebuild_mends_them(sender, admin):
    Run.objects.filter(name="damaged").update(packed_tally=b"not a tally")
    assert len(admin.ids()) == 3

    list(rebuild(sender.tenant))

    assert (admin.run("damaged")["last_line"]["text"], total(sender.tenant, "runs")) == ("Hi there", 3)


@pytest.mark.usefixtures("calls")
@pytest.mark.parametrize("period", ["content_days", "run_days"])
def test_a_run_that_cannot_be_changed_stops_no_sweep(admin, period):
    forbid_changing("damaged")
    admin.set(**{period: 0})

    assert sweep()["failed"]
    assert list(Run.objects.filter(content_expired=False).values_list("name", flat=True)) == ["damaged"]


@pytest.mark.usefixtures("calls")
def test_a_run_that_cannot_be_changed_stops_no_new_rule_and_the_job_says_that_it_failed(admin):
    forbid_changing("damaged")
    admin.set(redaction={"rules": [{"name": "food", "words": ["pickle"]}]})
    admin.send("post", "/settings/redaction/apply", status=202)

    while advance_jobs():
        continue

    assert (admin.ids(q="pickle"), admin.get("/settings/redaction/apply")["status"]) == (["damaged"], "failed")


@pytest.mark.usefixtures("calls")
def test_a_rebuild_that_fails_on_a_run_names_it_and_leaves_the_charts(sender):
    forbid_changing("damaged")

    with pytest.raises(RebuildFailed, match="'damaged'"):
        list(rebuild(sender.tenant))

    assert total(sender.tenant, "runs") == 3


def test_a_run_that_cannot_be_changed_keeps_no_other_from_being_lost(sender, admin):
    sender.post([event for name in NAMES for event in call(name, turn(), end=None)])
    forbid_changing("damaged")

    mark_lost(up_since=0, now=time.time() + DAY)

    assert sorted(admin.ids(status="lost")) == ["after", "before"]


@pytest.mark.usefixtures("calls")
@pytest.mark.parametrize(
    "change",
    [
        *(f"UPDATE runs_block SET {column}" for column in ("format = 99", "muted = ''", "muted = '\\xdeadbeef01'")),
        *(f"UPDATE runs_block SET {seq} = {seq} {by}" for seq in ("first_seq", "last_seq") for by in ("+ 3", "- 3")),
        "UPDATE runs_turn SET packed_marks = '\\xdeadbeef'",
    ],
)
def test_damage_to_any_column_hangs_no_reader_and_lets_the_run_be_erased(sender, admin, change):
    run = sender.run("damaged")
    with connection.cursor() as cursor:
        cursor.execute(f"{change} WHERE run_id = {run.pk}")

    assert all(admin.run("damaged", part) for part in PARTS)
    assert {"before", "after"} <= set(admin.ids(q="pickle"))
    assert admin.delete("/runs/damaged") == {"erased_runs": 1}
    assert tables_about(run) == set()


@pytest.mark.usefixtures("calls")
def test_a_rebuild_keeps_the_figures_of_a_run_whose_facts_are_damaged(sender, admin):
    before = admin.run("damaged", "/status")
    damage(sender)

    list(rebuild(sender.tenant))

    assert admin.run("damaged", "/status") == before
    assert [total(sender.tenant, metric) for metric in ("runs_success", "turns", "wait")] == [3, 3, 2400]


@pytest.mark.usefixtures("calls")
def test_a_damaged_turn_names_its_remedy_which_works(sender, admin):
    sender.run("damaged").turns.update(packed_marks=b"\xde\xad")
    sender.post({"run_id": "damaged", "type": "message", "role": "user", "text": "Hello?"})
    assert "turnlight rebuild" in admin.get("/ingest")["set_aside"][0]["reason"]

    list(rebuild(sender.tenant))
    admin.send("post", "/ingest/retry")
    sender.drain()

    assert [each["user"] for each in admin.run("damaged", "/turns")["turns"]] == ["Where is my pickle?", "Hello?"]
