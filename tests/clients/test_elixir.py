import json
import os
import subprocess
from collections import Counter

import pytest

from tests.clients.support import DRIVERS, ROOT, SAMPLES, execute, snippet

pytestmark = pytest.mark.frameworks

SAMPLE = SAMPLES / "parlora/session.jsonl"
FIRED = [json.loads(line) for line in SAMPLE.read_text().splitlines()]
RUN_ID = FIRED[0]["run_id"]


@pytest.fixture(scope="module")
def elixir(frameworks, tmp_path_factory):
    build = tmp_path_factory.mktemp("build")
    ebin = build / "lib/turnlight/ebin"
    variables = {"PATH": f"{frameworks}/elixir/bin{os.pathsep}{os.environ['PATH']}", "LANG": "C.UTF-8"}
    for command in (["mix", "format", "--check-formatted"], ["mix", "compile", "--warnings-as-errors"]):
        subprocess.run(
            command,
            cwd=ROOT / "clients/elixir",
            env=os.environ | variables | {"MIX_BUILD_PATH": str(build)},
            check=True,
        )

    def play(url, *arguments, key="key"):
        command = ["elixir", "-pa", ebin, DRIVERS / "parlora_calls.exs", *arguments]
        return execute(command, url, key, SNIPPET=snippet("parlora"), **variables)

    return play


def envelopes(events):
    return [event for event in events if "event" in event]


def test_the_pages_snippet_gives_the_samples_figures(elixir, site):
    elixir(site.url, "page", SAMPLE, key=site.key)

    run = site.run(RUN_ID)
    assert (run["status"], run["source"], run["agent"], run["version"]) == ("success", "parlora", "front-desk", "1.0")
    assert (run["error_count"], run["usage_seconds"], run["turn_count"], run["tokens_in"]) == (2, 33.5, 0, None)
    assert len(site.get(f"/runs/{RUN_ID}/spans")["spans"]) == 20


def test_a_linked_call_has_its_trace_and_whole_messages_but_no_turns(elixir, site):
    elixir(site.url, "extras", key=site.key)

    run = site.run("call")
    said = [(event["role"], event["text"]) for event in run["events"] if event["type"] == "message"]
    assert said == [("user", "Are you open?"), ("assistant", "Yes, until five.")]
    links = [event["traceparent"] for event in run["events"] if event["type"] == "trace.linked"]
    assert links == ["00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"]
    assert (run["source"], run["turn_count"], run["unanswered_count"]) == ("parlora", 0, 0)


@pytest.mark.parametrize(("scenario", "count"), [("page", 64), ("audio", 79)])
def test_audio_events_are_opt_in_and_the_legacy_counter_is_never_sent(elixir, receiver, scenario, count):
    elixir(receiver.url, scenario, SAMPLE)

    assert len(envelopes(receiver.events)) == count


def test_events_arrive_unchanged_and_keep_their_ids_through_failures(elixir, receiver):
    receiver.replies = [(503, {}), "hang up", (401, {})]

    elixir(receiver.url, "audio", SAMPLE)

    def contents(events):
        return [(event["event"], event["measurements"], event["metadata"]) for event in events]

    assert contents(envelopes(receiver.events)) == contents(event for event in FIRED if len(event["event"]) == 3)
    assert len({json.loads(body.splitlines()[0])["id"] for _, _, body in receiver.requests[:4]}) == 1
    assert envelopes(receiver.events)[0]["ts"] == pytest.approx(FIRED[0]["ts"], abs=1e-5)


def test_sampling_keeps_or_skips_whole_calls(elixir, receiver):
    elixir(receiver.url, "sample")

    calls = Counter(event["run_id"] for event in receiver.events)
    assert 70 < len(calls) < 130
    assert set(calls.values()) == {4}


def test_a_full_buffer_keeps_the_calls_end_and_reports_its_drops(elixir, receiver):
    elixir(receiver.url, "overflow")

    names = [event["event"][1:] for event in envelopes(receiver.events)]
    assert names == [["session", "start"], *[["runtime", "event"]] * 18, ["session", "stop"]]
    assert [event["count"] for event in receiver.of_type("client.dropped")] == [82]


def test_no_term_stops_the_handler_or_the_sender(elixir, receiver):
    elixir(receiver.url, "odd")

    [event] = receiver.events
    assert (event["metadata"]["bytes"], event["metadata"]["improper"]) == ("\ufffda", "[1 | 2]")
    assert event["metadata"]["missing"] is None


def test_only_a_live_session_gets_heartbeats(elixir, receiver):
    elixir(receiver.url, "hold")

    assert [(event["run_id"], event["interval"]) for event in receiver.of_type("heartbeat")] == [("on hold", 10)]
