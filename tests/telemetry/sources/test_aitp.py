import json
from collections import Counter

import pytest

from telemetry.sources import read
from tests.senders import NOON, expected, lines_of

RUN = lines_of("aitp/run.jsonl")
RUN_ID = RUN[0]["run_id"]
BY_AGENTS = [event for event in RUN if "scenario_ref" not in event]


def event(kind, second=0, **fields):
    return {"run_id": "r", "type": kind, "ts": NOON + second, "agent_id": "writer"} | fields


def counted(events):
    return Counter((count.family, *count.labels) for fields in events for count in read(fields).counts)


def durations(spans):
    return sorted(-1 if span["duration_ms"] is None else span["duration_ms"] for span in spans)


@pytest.mark.parametrize("sample", ["run", "run-failed"])
def test_a_sample_run_gives_its_expected_figures(sender, seen, sample):
    want, events = expected(f"aitp/{sample}.expected.json"), lines_of(f"aitp/{sample}.jsonl")
    sender.post(events[:17])
    sender.post(events[17:])
    got, names = seen(want["run_id"]), ("status", "event_count", "error_count", "duration_ms", "usage_seconds")
    assert got.figures(*names) == pytest.approx(tuple(want[name] for name in names), abs=0.01)
    assert durations(got.spans) == pytest.approx(durations(want["spans"]), abs=0.01)
    assert Counter(span["name"].split()[0] for span in got.spans) == Counter(span["kind"] for span in want["spans"])
    assert got.figures("source", "turn_count", "version") == ("aitp", 0, "1.0.0")
    counts = counted(events)
    assert counts["aitp_handshakes", "established"] == want["handshakes_established"]
    assert {outcome: counts["aitp_delegations", outcome] for outcome in want["delegations"]} == want["delegations"]
    assert counts["aitp_step_outcomes", "complete"] == want["steps_completed"]
    assert counts["aitp_llm_calls",] == want["llm_calls"]


def test_a_run_fed_only_by_agents_has_no_end(sender, seen):
    sender.post(BY_AGENTS)
    got = seen(RUN_ID)
    assert got.figures("status", "ended_at", "source") == ("running", None, "aitp")
    assert got.measures["aitp.llm"]["count"] == got.measures["aitp.handshake"]["count"] == 2


def test_null_means_absent():
    for fields in RUN:
        assert read(fields).facts.span == read({k: v for k, v in fields.items() if v is not None}).facts.span
    assert [(label.name, label.value) for label in read(RUN[0]).facts.labels] == [
        ("agent", "intra-org/delegated-briefing"),
        ("version", "1.0.0"),
    ]


def test_a_handshake_counts_once_with_or_without_a_runner():
    assert counted(RUN)["aitp_handshakes", "established"] == 2
    assert counted(BY_AGENTS)["aitp_handshakes_answered",] == 2


def test_what_two_parties_report_counts_once():
    rotation = [event("identity.key.rotated", step_id="rotate"), event("identity.key.rotated", new_aid="b")]
    assert counted(rotation) == {("aitp_key_rotations",): 1}
    assert counted(RUN)["aitp_tcts_issued",] == 3


def test_a_passing_probe_is_one_span_and_one_step(sender, seen):
    probe = {"initiator": "a", "target": "b", "capability": "write"}
    events = [
        event("step.probing_with_held_tct", 0, **probe),
        event("step.complete", 1, step_id=None, **probe),
        event("step.complete", 2, step_id="check"),
    ]
    sender.post(events)
    assert [(span["name"], span["duration_ms"]) for span in seen("r").spans] == [("probe b write", 1000)]
    assert counted(events) == {("aitp_step_outcomes", "complete"): 1, ("aitp_capability_calls", "success"): 1}


def test_a_retry_ends_the_latest_span_and_leaves_the_failed_one_open(sender, seen):
    pair = {"initiator": "a", "target": "b"}
    sender.post([event("trust.establishing", 0, **pair), event("trust.establishing", 5, **pair)])
    sender.post(event("trust.established", 6, **pair))
    assert durations(seen("r").spans) == [-1, 1000]


def test_a_redemption_is_ended_by_its_holder_or_rejected_by_its_target(sender, seen):
    start = event("delegation.redeeming", initiator="holder", target="writer")
    sender.post(
        [start, event("delegation.redeemed", 1, role="issuer"), event("delegation.redeemed", 2, agent_id="holder")]
    )
    sender.post([start | {"ts": NOON + 3}, event("delegation.rejected", 8, error="expired")])
    assert [(span["outcome"], span["duration_ms"]) for span in seen("r").spans] == [
        ("redeemed", 2000),
        ("rejected", 5000),
    ]


def test_only_failures_are_errors():
    errors = ["llm.failed", "llm.refused", "cp.enroll_failed", "delegation.rejected", "step.unexpected_status"]
    others = ["step.access_denied", "step.fault_injected", "step.skipped", "tct.revoked", "llm.quota_exceeded"]
    assert [kind for kind in [*errors, *others, "run.cancelled"] if read(event(kind)).facts.error] == errors


def test_tokens_and_cost_are_unknown(sender, seen):
    sender.post([event("llm.started", task="t"), event("llm.refused", 1, task="t", budget=900, spent=800)])
    assert seen("r").figures("tokens_in", "tokens_out", "cost_usd") == (None, None, None)


def test_a_trust_token_is_not_stored(sender, seen):
    sender.post(RUN)
    tokens = [fields["tct"]["token"] for fields in RUN if fields.get("tct")]
    stored = json.dumps(seen(RUN_ID).events)
    assert len(tokens) == 6
    assert not any(token in stored for token in tokens)


def test_a_session_id_names_no_run_and_a_run_can_fail_unstarted(sender, listed):
    sender.post(
        [event("handshake.started", session_id="s"), event("run.failed", 1, error="refused", scenario_ref=None)]
    )
    assert [(run["run_id"], run["status"]) for run in listed()] == [("r", "failed")]


def test_events_without_ids_keep_their_order_of_arrival_and_their_repeats(sender, seen):
    sender.post([event("llm.started", 9, task="t"), event("llm.complete", 8, task="t"), *[event("tct.revoked")] * 2])
    got = seen("r")
    assert [fields["type"] for fields in got.events] == ["llm.started", "llm.complete", "tct.revoked", "tct.revoked"]
    assert durations(got.spans) == [-1]


def test_the_end_of_a_stream_is_not_stored(sender, seen):
    sender.post([event("tct.revoked"), {"type": "stream.end"}])
    assert seen("r").run["event_count"] == 1


def test_another_senders_event_of_the_same_name_is_not_aitps():
    assert read({"run_id": "r", "type": "agent.handoff", "to": "billing"}).facts.source == "events"
