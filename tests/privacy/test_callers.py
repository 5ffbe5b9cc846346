"""Every caller of a run can be found, read and erased, also where several share a session."""

import json
import time
from urllib.parse import quote

import pytest

from common.units import DAY
from privacy.erasure import unstored
from privacy.erasure.backfill import advance_backfills
from privacy.expiry.housekeeping import tidy
from privacy.models import CallerBackfill
from runs.models import RunCaller
from tests.readers import call, turn
from tests.runs.senders import said, span
from tests.stores import columns_holding

ANN, BOB, CY, DEE = "+14155550111", "+14155550122", "cy@example.com", "customer-4"
WORDS = {ANN: "apricot", BOB: "blueberry", CY: "cherry", DEE: "damson"}


def path(user_id):
    return f"/users/{quote(user_id, safe='')}"


def chat(trace, user_id, words, number=1, parent=None, session="room"):
    """Each prompt holds what was said earlier in the session, as a shared chat history does."""
    messages = [{"role": "user", "content": "the history has apricot"}, {"role": "user", "content": words}]
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": messages,
        "gen_ai.output.messages": [{"role": "assistant", "content": f"No {words} today"}],
        **({"session.id": session} if session else {}),
        **({"user.id": user_id} if user_id else {}),
    }
    return span(number, parent, trace=trace, name="chat", start=10.0 * trace, attributes=attributes)


@pytest.fixture
def room(sender):
    for trace, user_id in enumerate((ANN, BOB, CY), 1):
        sender.post(chat(trace, user_id, WORDS[user_id]))


def said_in(admin, run_id):
    return [each["user"] for each in admin.run(run_id, "/turns")["turns"]]


@pytest.mark.usefixtures("room", "any_size")
@pytest.mark.parametrize("typed", [ANN, "(415) 555-0122", "CY@example.com", "pseudonym"])
def test_any_caller_of_a_shared_run_finds_and_erases_it(admin, typed):
    typed = admin.run("room")["events"][1]["attributes"]["user.id"] if typed == "pseudonym" else typed
    assert admin.ids(user_id=typed) == ["room"]

    assert admin.delete(path(typed)) == {"erased_runs": 1}

    assert not any(map(columns_holding, WORDS.values()))
    assert admin.get("/runs")["runs"] == []


@pytest.mark.usefixtures("room")
def test_the_audit_log_counts_the_other_callers(sender, admin):
    admin.delete(path(BOB))
    assert sender.tenant.audit_entries.get(action="caller.erased").details["other_callers"] == 2


@pytest.mark.usefixtures("room")
@pytest.mark.parametrize("together", [True, False], ids=["in one post", "one by one"])
def test_after_an_erasure_only_other_callers_new_traces_are_stored(sender, admin, together):
    admin.delete(path(BOB))
    later = [
        chat(1, ANN, "apricot retried"),
        chat(4, BOB, "blueberry late"),
        chat(5, DEE, "damson"),
        chat(2, None, "blueberry straggler", number=2, parent=1),
        chat(3, CY, "cherry retried"),
        chat(6, "415-555-0122", "blueberry again"),
        chat(7, ANN, "avocado"),
        said("user", "blueberry by hand", run_id="room", user_id=BOB),
    ]
    for events in [later] if together else later:
        sender.post(events)

    assert (admin.ids(), said_in(admin, "room")) == (["room"], ["damson", "avocado"])
    assert columns_holding("blueberry") == set()


@pytest.mark.usefixtures("room")
@pytest.mark.parametrize("session", ["room", None], ids=["children name the session", "only the root does"])
def test_a_trace_whose_root_names_the_caller_last_is_judged_then(sender, admin, session):
    admin.delete(path(BOB))

    for trace, user_id in ((4, DEE), (5, BOB)):
        sender.post(chat(trace, None, WORDS[user_id], number=2, parent=1, session=session))
        sender.post(span(1, trace=trace, start=10.0 * trace, attributes={"session.id": "room", "user.id": user_id}))

    assert (admin.ids(), said_in(admin, "room"), columns_holding("blueberry")) == (["room"], ["damson"], set())


def test_a_run_with_one_caller_refuses_nameless_late_events_and_takes_the_next_caller(sender, admin):
    sender.post(call("room", turn("blueberry"), user_id=BOB))
    admin.delete(path(BOB))

    sender.post([said("user", "blueberry", run_id="room"), chat(9, None, "blueberry")])
    sender.post(call("room", turn("blueberry"), user_id=BOB))
    assert (admin.ids(), columns_holding("blueberry")) == ([], set())

    sender.post(call("room", turn("damson"), user_id=DEE, at=time.time() + 1))
    assert said_in(admin, "room") == ["damson"]


@pytest.mark.usefixtures("room")
def test_erasing_the_run_itself_closes_its_id_to_everyone(sender, admin):
    admin.delete(path(BOB))
    sender.post(chat(4, DEE, "damson"))
    admin.delete("/runs/room")

    sender.post(chat(5, DEE, "damson"))

    assert admin.ids() == []


@pytest.mark.usefixtures("room")
def test_a_second_erasure_keeps_the_first_caller_out_until_the_tombstones_expire(sender, admin):
    admin.delete(path(BOB))
    sender.post(chat(4, DEE, "damson"))
    admin.delete(path(DEE))
    sender.post(chat(5, BOB, "blueberry"))
    assert admin.ids() == []

    tidy(time.time() + 31 * DAY)
    sender.post(chat(6, BOB, "blueberry"))
    assert admin.ids() == ["room"]


@pytest.mark.parametrize("kinds_off", [[], ["phone", "email"]])
@pytest.mark.parametrize(
    ("run_id", "typed"),
    [
        ("call-+14155550188", "+14155550188"),
        ("call-+14155550188", "(415) 555-0188"),
        ("call-_+14155550188_a8Xk", "415.555.0188"),
        ("sip_4155550188", "+1 415 555 0188"),
        ("chat/jo@example.com", "Jo@Example.com"),
        ("call-jo@example.com", "jo@example.com"),
        ("Chat_Jo@Example.com", "jo@example.com"),
    ],
)
def test_a_run_that_is_named_after_a_caller_is_theirs(sender, admin, run_id, typed, kinds_off):
    admin.set(redaction={"disabled_kinds": kinds_off})
    sender.post(call(run_id, turn("marmalade")) + call("call-+14155550288", turn("chutney")))

    assert len(admin.get(path(typed))["runs"]) == 1
    assert admin.delete(path(typed)) == {"erased_runs": 1}

    sender.post(call(run_id, turn("marmalade"), user_id="someone", at=time.time() + 1))
    assert (len(admin.ids()), columns_holding("marmalade")) == (1, set())


def test_an_address_that_ends_like_a_callers_is_someone_elses(sender, admin):
    sender.post(call("mary-jo@example.com", turn()))
    assert admin.delete(path("jo@example.com")) == {"erased_runs": 0}


@pytest.mark.parametrize("run_id", [f"room-{ANN}-{BOB}", f"room-{ANN}"])
def test_a_run_that_is_named_after_one_number_and_called_by_another_is_shared(sender, admin, run_id):
    sender.post(call(run_id, turn("blueberry"), user_id=BOB))

    assert admin.get(path(BOB))["runs"][0]["transcript"][0]["text"] == "blueberry"
    [run] = admin.get(path(ANN))["runs"]
    assert (run["transcript"], "none are given" in run["withheld"]) == ([], True)

    admin.delete(path(ANN))
    assert sender.tenant.audit_entries.get(action="caller.erased").details["other_callers"] == 1


def test_the_pseudonym_in_a_runs_name_finds_it(sender, admin):
    sender.post(call("call-+14155550188", turn()))
    assert admin.delete(path(admin.ids()[0].removeprefix("call-"))) == {"erased_runs": 1}


def test_held_runs_can_be_kept_while_the_rest_are_erased(sender, admin):
    sender.post(call("held", turn(), user_id=ANN) + call("free", turn(), user_id=ANN))
    admin.send("put", "/runs/held/hold")
    admin.delete(f"{path(ANN)}?keep_held=true&include_held=true", 400)

    assert admin.delete(f"{path(ANN)}?keep_held=true") == {"erased_runs": 1}

    sender.post(said("user", "still here", run_id="held"))
    assert (admin.ids(), said_in(admin, "held")[-1]) == (["held"], "still here")


def test_the_report_gives_a_callers_runs_whole_and_is_audited(sender, admin, member):
    sender.post(call("one", turn("apricot", "Sorry"), user_id=ANN, at=time.time() - 900) + call("two", user_id=ANN))
    sender.post(call("other", turn("blueberry"), user_id=BOB))
    admin.send("post", "/runs/one/reviews", {"comment": "Was curt"}, 201)

    first, second = admin.get(path("415 555 0111"))["runs"]

    assert [(line["role"], line["text"]) for line in first["transcript"]] == [("user", "apricot"), ("agent", "Sorry")]
    assert (first["events"], first["reviews"][0]["comment"]) == (admin.run("one")["events"], "Was curt")
    assert (second["run_id"], second["withheld"]) == ("two", None)
    assert sender.tenant.audit_entries.get(action="caller.exported").details["runs"] == 2
    member.get(path(ANN), 403)


@pytest.mark.usefixtures("room")
def test_the_report_gives_only_the_callers_own_traces_of_a_shared_run(admin):
    report = admin.get(path(BOB))

    [run] = report["runs"]
    assert [line["text"] for line in run["transcript"]] == ["blueberry", "No blueberry today"]
    assert "another caller's" in run["withheld"]
    assert not any(words in json.dumps(report) for words in ("apricot", "cherry", "[email:"))


@pytest.mark.parametrize(
    "other",
    [chat(2, None, "cherry", number=2, parent=1), said("user", "cherry", run_id="room", user_id=CY)],
    ids=["a trace that names nobody yet", "our own events with another id"],
)
def test_the_report_leaves_out_words_that_are_not_known_to_be_the_callers(sender, admin, other):
    sender.post([chat(1, BOB, "blueberry"), other])

    report = admin.get(path(BOB))

    [run] = report["runs"]
    assert [line["text"] for line in run["transcript"]] == ["blueberry", "No blueberry today"]
    assert ("another caller's" in run["withheld"], "cherry" in json.dumps(report)) == (True, False)


def test_a_user_id_in_our_own_events_covers_traces_that_name_nobody(sender, admin):
    sender.post([{"run_id": "room", "type": "run.started", "user_id": DEE}, chat(1, None, "a"), chat(2, None, "b")])

    [run] = admin.get(path(DEE))["runs"]

    assert (run["withheld"], len(run["transcript"])) == (None, 4)


def test_the_report_withholds_a_shared_run_that_has_no_traces(sender, admin):
    sender.post([said("user", WORDS[user_id], run_id="room", user_id=user_id) for user_id in (ANN, BOB)])

    [run] = admin.get(path(BOB))["runs"]

    assert (run["transcript"], run["events"], "none are given" in run["withheld"]) == ([], None, True)


@pytest.mark.usefixtures("room")
def test_the_callers_of_runs_from_the_first_release_are_found_in_their_content(sender, admin, monkeypatch):
    """This sets the tables as the migrations leave them."""
    run = sender.run("room")
    RunCaller.objects.all().delete()
    RunCaller.objects.create(run=run, key=run.user_key, shown_key=run.user_key, trace=0)
    CallerBackfill.objects.create(tenant=sender.tenant, last_run=run.pk)
    with monkeypatch.context() as no_worker:
        no_worker.setattr(unstored, "CATCH_UP_SECONDS", -1)
        admin.get(path(BOB), 503)

    while advance_backfills():
        continue

    for user_id in (ANN, BOB, CY):
        assert admin.get(path(user_id))["runs"][0]["transcript"][0]["text"] == WORDS[user_id]
    assert admin.delete(path(BOB)) == {"erased_runs": 1}
    assert sender.tenant.audit_entries.get(action="caller.erased").details["other_callers"] == 2


@pytest.mark.parametrize("typed", [DEE, BOB])
def test_an_id_in_our_events_and_a_number_in_the_spans_are_one_caller(sender, admin, typed):
    sender.post([{"run_id": "room", "type": "run.started", "user_id": DEE}, chat(1, BOB, "blueberry")])

    [run] = admin.get(path(typed))["runs"]
    assert (run["withheld"], len(run["events"])) == (None, 2)

    admin.delete(path(typed))
    sender.post([chat(2, BOB, "blueberry"), chat(3, DEE, "blueberry")])
    assert (admin.ids(), sender.tenant.audit_entries.get(action="caller.erased").details["other_callers"]) == ([], 0)
