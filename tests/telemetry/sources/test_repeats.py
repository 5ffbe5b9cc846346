import json

import pytest

from telemetry.decode import decode
from telemetry.sources import drop_repeats, read
from tests.senders import SAMPLES, span, spans_of, traces

SYSTEM = "You answer the phone at a hotel. Be brief, and never guess."


def history(turns):
    messages = [{"role": "system", "content": SYSTEM}]
    for n in range(turns):
        messages += [{"role": "user", "content": f"question {n}."}, {"role": "assistant", "content": f"answer {n}."}]
    return messages[:-1]


def flat(prefix, infix, messages):
    return {f"{prefix}.{n}.{infix}{key}": value for n, message in enumerate(messages) for key, value in message.items()}


def call(attributes=None, events=(), name="chat", scope="agent"):
    one = span(1, name, {"gen_ai.request.model": "m"} | (attributes or {}), events=events)
    return decode("traces.proto", traces(one, scope=scope))[0]


CONVENTIONS = {
    "genai": lambda m: call({"gen_ai.input.messages": json.dumps(m[1:]), "gen_ai.system_instructions": SYSTEM}),
    "genai details": lambda m: call(
        events=[("gen_ai.client.inference.operation.details", {"gen_ai.input.messages": m})]
    ),
    "genai events": lambda m: call(events=[(f"gen_ai.{x['role']}.message", {"content": x["content"]}) for x in m]),
    "openinference": lambda m: call(
        flat("llm.input_messages", "message.", m) | {"input.value": json.dumps({"messages": m})}
    ),
    "openllmetry": lambda m: call(flat("gen_ai.prompt", "", m)),
    "pipecat": lambda m: call({"input": json.dumps(m)}, name="llm", scope="pipecat"),
    "livekit": lambda m: call({"lk.pii.chat_ctx": json.dumps({"items": m})}, name="llm_node", scope="livekit-agents"),
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_a_long_call_keeps_every_message_and_grows_linearly(convention):
    seen, stored = {}, []
    for turns in range(1, 31):
        event = CONVENTIONS[convention](history(turns))
        assert read(event).repeats
        kept = drop_repeats(event, seen)
        assert read(kept) == read(event)
        stored.append(json.dumps(kept))
    assert len(stored[-1]) < len(stored[2]) * 1.1
    assert SYSTEM in stored[0]
    assert SYSTEM not in "".join(stored[1:])
    assert all(message["content"] in "".join(stored) for message in history(30))


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_an_event_with_nothing_to_drop_is_returned_itself(convention):
    event = CONVENTIONS[convention](history(3))
    assert drop_repeats(event, {}) is event


def test_what_the_run_has_not_seen_is_kept_and_the_rest_is_counted():
    seen, messages = {}, history(4)
    drop_repeats(CONVENTIONS["genai"](messages[:4]), seen)
    kept = drop_repeats(CONVENTIONS["genai"](messages), seen)["attributes"]["gen_ai.input.messages"]
    assert kept == [{"repeated_messages": 3}, *messages[4:]]


def test_keys_are_the_same_in_every_process():
    seen = {}
    drop_repeats({"attributes": {"input": [{"role": "user", "content": "hello"}]}}, seen)
    assert list(seen) == [53460626438355458]


@pytest.mark.parametrize("folder", sorted({path.parent for path in SAMPLES.rglob("*.pb")}), ids=lambda path: path.name)
def test_real_captures_read_the_same_without_their_repeats(folder):
    seen = {}
    for event in spans_of(folder) * 2:
        assert read(drop_repeats(event, seen)) == read(event)
