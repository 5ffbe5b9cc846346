"""The snippets that need no framework, against the real server."""

import sys

import pytest
from turnlight_client import Turnlight

from tests.clients.support import execute, snippet


@pytest.mark.parametrize(
    ("page", "interpreter", "wait_ms"),
    [("python", sys.executable, 905), ("http", "sh", 905), ("opentelemetry", sys.executable, None)],
    ids=["python", "http", "opentelemetry"],
)
def test_a_pages_snippet_makes_one_answered_turn(site, page, interpreter, wait_ms):
    execute([interpreter, "-c", snippet(page)], site.url, site.key)

    run = site.only_run()
    assert (run["status"], run["agent"], run["version"], run["error_count"]) == ("success", "front-desk", "1.0", 0)
    assert (run["tokens_in"], run["tokens_out"]) == (420, 12)
    [turn] = site.get(f"/runs/{run['run_id']}/turns")["turns"]
    assert (turn["user"], turn["agent"]) == ("Are you open on Friday?", "Yes, from nine to five.")
    assert (turn["wait_ms"], turn["unanswered"]) == (wait_ms, False)


def test_the_server_understands_each_method_of_a_run(site):
    client = Turnlight(site.url, site.key)
    with client.run(environment="test", user_id="caller-17", tags={"line": "dental"}) as run:
        run.message("user", "Is Friday free?")
        run.stt(180)
        run.eou(40)
        run.llm(310, tokens_in=400, tokens_out=10, tokens_cached=128)
        run.tool("slots", {"day": "Friday"}, ["10:30"], duration_ms=120)
        run.tts(140)
        run.wait(905)
        run.message("assistant", "Half past", interrupted=True)
        run.message("user", "Book it.")
        run.error(TimeoutError("no answer"), source="LLM")
        run.realtime(500, tokens_in=50, tokens_out=5, audio_tokens_in=40)
        run.message("assistant", "Done.")
    assert client.flush(30)

    stored = site.run(run.id)
    first, second = site.get(f"/runs/{run.id}/turns")["turns"]
    assert (stored["environment"], stored["user_id"], stored["tags"]) == ("test", "caller-17", {"line": "dental"})
    assert [stored[name] for name in ("tokens_in", "tokens_out", "tokens_cached", "error_count")] == [450, 15, 128, 1]
    stages = ("stt_ms", "eou_ms", "llm_ttft_ms", "tool_ms", "tts_ttfb_ms", "wait_ms", "interrupted")
    assert [first[name] for name in stages] == [180, 40, 310, 120, 140, 905, True]
    assert (second["user"], second["agent"]) == ("Book it.", "Done.")
