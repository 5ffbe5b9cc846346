"""Personal data of every kind goes into a real server by every way in, and must then be found nowhere."""

import base64
import gzip
import json
import re
from contextlib import suppress
from urllib.parse import quote

import httpx
import psycopg
import pytest
import redis
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from runs.rewrite.rebuild import rebuild
from runs.rollups.merge import merge_all
from runs.scheduling.drain import drain
from runs.store.log.format_1 import decompress_layers
from tests.readers import Reader
from tests.runs.senders import own, said
from tests.senders import key_values, lines_of, log, span, traces
from tests.server import eventually
from tests.stores import LAYERS, columns_holding

# How a caller would give each kind, and the part of it that must not survive.
PERSONAL = {
    "email": ("write to zelda.quimby@example.org", "zelda.quimby"),
    "phone": ("call +1 415 555 0132", "555 0132"),
    "card": ("card 4539 1488 0343 6467", "1488 0343"),
    "spoken card": ("five two oh oh eight two oh two one five six nine six one three seven", "one five six nine"),
    "ssn": ("my social is 536-90-4399", "536-90-4399"),
    "iban": ("pay GB82WEST12345698765432", "WEST1234569"),
    "ip": ("from 203.0.113.77", "203.0.113.77"),
    "secret": ("password: Xq7vLp2Rk9Zt", "Xq7vLp2Rk9Zt"),
    "dob": ("my date of birth is 17 March 1984", "March 1984"),
    "address": ("I live at 742 Larkspur Avenue", "742 Larkspur"),
    "name": ("my name is Ottoline Farquhar", "Farquhar"),
    "pin": ("my PIN is 9 4 7 2 8 6", "9 4 7 2 8 6"),
    "account": ("my member number is KD-5529173", "5529173"),
}
PHONE, EMAIL, CARD = "+14155550132", "zelda.quimby@example.org", 4539148803436467
NEEDLES = [*(needle for _, needle in PERSONAL.values()), PHONE[2:], str(CARD)]
SAYINGS = [saying for saying, _ in PERSONAL.values()]
ALL = ". ".join(SAYINGS)
NESTED = {"note": ALL, "list": SAYINGS, "keys": dict.fromkeys(SAYINGS, 1), "card": CARD}
NESTED["json"] = json.dumps({"inner": json.dumps(NESTED)})
# Harmless words, which the same search must find: in what was said, and only in compressed content.
SAID, COMPRESSED = "gooseberryfool", "quincejelly"
PLAIN = "damsoncheese"
TASK_BODY = re.compile(rb'body\\": ?\\"([\w+/=]+)')
ADDRESSES = "from launcher import environment as e; print(e.database_url(), e.redis_url(), sep='\\n')"


def own_events(run_id):
    events = [
        {"type": "run.started", "agent": PLAIN, "user_id": PHONE, "tags": {"caller": EMAIL, EMAIL: PHONE}},
        {"type": "message", "role": "user", "text": f"{SAID}. {ALL}", "id": EMAIL},
        {"type": "message", "role": "assistant", "content": [{"type": "text", "text": text} for text in SAYINGS]},
        {"type": "tool", "name": "find", "arguments": NESTED, "result": json.dumps(NESTED), "error": ALL},
        {"type": "our.own", "marker": f"{COMPRESSED} " + "ab" * 20 + " the quick brown fox" * 20, **NESTED},
        {"type": "run.failed", "error": ALL},
    ]
    return [event | {"run_id": run_id} for event in events]


def names_that_are_personal(number, text):
    """Each in a run of its own, where no earlier event has given the value away."""
    events = [
        {"type": "run.started", "agent": text, "version": text, "environment": text, "tags": {text: text}},
        {"type": text},
        {"type": "heartbeat", "state": text},
        {"type": "message", "role": text, "text": "Hello"},
        {"type": "metrics.llm", "model": text, "provider": text, "llm_ttft": 5, "prompt_tokens": 1},
        {"type": "tool", "name": text, "duration_ms": 5},
        {"type": "error", "source": text, "error": text},
        {"type": "score", "name": text, "value": 1, "comment": text},
        {"type": "score", "name": "label", "value": text},
        {"type": "recording_failed", "error": text, "status": text},
    ]
    return [event | {"run_id": f"names-{number}"} for event in events]


def disguised_values():
    """Escaped values and cards under technical keys, each in a run where nothing else gives them away."""
    escaped = [quote(quote(EMAIL)), f'got {{"to":"\\u002B{PHONE[1:]}', f"\x1b[31m{CARD}", f"paid {float(CARD)}"]
    events = [{"type": "tool", "name": "find", "result": text, "error": text} for text in escaped]
    for card in (CARD, float(CARD), str(CARD)):
        technical = dict.fromkeys(("amount", "count", "ts", "trace_id", "span_id", "version"), card)
        events.append({"type": "run.started", "tags": technical, "detail": json.dumps(technical), **technical})
    return [event | {"run_id": f"disguised-{number}"} for number, event in enumerate(events)]


def every_string_replaced(value, text, key=None):
    """A sample's event, with the text in every field but those that say what the event is."""
    if isinstance(value, dict):
        return {name: every_string_replaced(item, text, name) for name, item in value.items()}
    if key in ("type", "event", "run_id", "id"):
        return value
    if isinstance(value, list):
        return [every_string_replaced(item, text) for item in value]
    return text if isinstance(value, str) else value


def otlp_traces(trace):
    labels = {"user.id": EMAIL, "turnlight.tag.caller": PHONE, "gen_ai.conversation.id": f"room-{trace}-{PHONE}"}
    messages = json.dumps([{"role": "user", "parts": [{"type": "text", "content": ALL}]}])
    chat = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": messages, "gen_ai.request.model": EMAIL}
    events = [("exception", {"exception.message": ALL, "exception.type": EMAIL}), *((text, {}) for text in SAYINGS)]
    spans = [
        span(1, "call", labels | NESTED | {"lk.pii.sip.phoneNumber": PHONE}, trace=trace, error=ALL, events=events),
        span(2, "chat", chat, parent=1, trace=trace, trace_state=f"who={EMAIL}"),
        *(span(n, text, parent=1, trace=trace) for n, text in enumerate(SAYINGS, 3)),
    ]
    return TracesData.FromString(traces(*spans, scope=EMAIL, resource={"service.name": EMAIL, **NESTED}))


def otlp_logs(trace):
    records = [
        log("gen_ai.user.message", {"content": ALL}, trace=trace, attributes=NESTED),
        log("gen_ai.choice", {"message": {"role": "assistant", "content": ALL}}, trace=trace, at=1),
        log(EMAIL, ALL, trace=trace, at=2),
    ]
    group = {"resource": {"attributes": key_values(NESTED)}, "scope_logs": [{"log_records": records}]}
    return LogsData(resource_logs=[group])


def as_json(message, trace):
    text = json.dumps(MessageToDict(message))
    text = re.sub(r'"traceId": "[^"]*"', f'"traceId": "{trace:032x}"', text)
    return re.sub(r'(?<=panId": ")[^"]*', lambda found: base64.b64decode(found[0]).hex(), text).encode()


def posts():
    """(path, content type, body)."""
    ours = [*own_events("plain"), *own_events(f"call-{PHONE}"), *own_events(EMAIL)]
    ours += [event for number, text in enumerate(SAYINGS) for event in names_that_are_personal(number, text)]
    ours += disguised_values()
    for sample in ("aitp/run-failed.jsonl", "parlora/session-crashed.jsonl"):
        ours += [every_string_replaced(event, f"{EMAIL} {PHONE}") for event in lines_of(sample)]
        ours += [event | {"detail": NESTED} for event in lines_of(sample, run_id=sample)[:3]]
    refused = [{"type": ALL}, {"run_id": NESTED, "type": "x"}, {"run_id": "a", "type": NESTED, "ts": ALL}, ALL, CARD]
    yield "/internal/telemetry", "application/json", json.dumps(ours + refused).encode()
    lines = "\n".join(map(json.dumps, own_events("lines")))
    yield "/internal/telemetry", "application/x-ndjson", f'{lines}\n{{"run_id": "{ALL}'.encode()
    for trace, (path, build) in enumerate({"/v1/traces": otlp_traces, "/v1/logs": otlp_logs}.items(), 1):
        yield path, "application/x-protobuf", build(trace).SerializeToString()
        yield path, "application/json", as_json(build(trace + 2), trace + 2)


def send_everything(client, tenant):
    key = tenant.headers("ingest")
    for number, (path, media_type, body) in enumerate(posts()):
        plain, zipped = {"Content-Type": media_type}, {"Content-Type": media_type, "Content-Encoding": "gzip"}
        ways = [(path, body, plain | key), (f"/k/{tenant.keys['ingest']}{path}", gzip.compress(body), zipped)]
        for url, content, headers in ways[:: 1 if number % 2 else -1]:
            assert client.post(url, content=content, headers=headers, params={"who": ALL}).is_success
        assert client.post(path, content=ALL, headers=plain | key).status_code == 400
        assert client.post(f"/k/{EMAIL}{path}", content=body, headers=plain).status_code == 401
    client.post("/v1/traces", content=ALL, headers=key | {"Content-Type": EMAIL, "Content-Encoding": EMAIL})


def read_everything(client, tenant):
    key, pages = tenant.headers("admin"), f"/dashboard/{tenant.slug}"
    eventually(lambda: not client.get("/ingest", headers=key).json()["backlog"]["posts"])
    assert client.get("/ingest", headers=key).json()["set_aside_count"] == 0
    runs = [quote(run["run_id"], safe="") for run in client.get("/runs?limit=1000", headers=key).json()["runs"]]
    assert len(runs) >= len(SAYINGS) + 10
    paths = [f"/runs/{run}{part}" for run in runs for part in ("", "/turns", "/spans", "/narrate")]
    by_original = f"/runs/{quote(f'call-{PHONE}')}"
    paths += [by_original + part for part in ("", "/events", "/overview", "?format=jsonl")]
    paths += [f"/runs?user_id={quote(PHONE)}", f"/runs?q={quote(SAYINGS[0])}", "/stats?metric=llm_ttft&group_by=model"]
    for path in [*paths, "/errors", "/agents", "/live", "/metrics"]:
        assert client.get(path, headers=key).status_code == 200, path
    for path in (f"/runs/{quote(ALL)}", f"/{quote(ALL)}", f"/runs?since={quote(ALL)}", f"/ws/{EMAIL}/runs"):
        assert client.get(path, headers=key | {"Referer": f"http://x/{EMAIL}"}).is_client_error
    client.get("/accounts/login/")
    form = {"login": tenant.email, "password": tenant.password, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
    client.post("/accounts/login/", data=form)
    for path in ("", "runs", "runs/plain", "runs/plain?tab=events", "errors", "analytics", "ingest", "settings/audit"):
        assert client.get(f"{pages}/{path}").status_code == 200, path


def type_into_pages(client, tenant):
    """These show what was typed to whoever typed it, so their replies are not searched."""
    pages, token = f"/dashboard/{tenant.slug}", {"csrfmiddlewaretoken": client.cookies["csrftoken"]}
    assert "[card]" in client.post(f"{pages}/settings/redaction", data=token | {"try": "", "sample": ALL}).text
    assert "Found" in client.post(f"{pages}/settings/retention/erase-caller", data=token | {"user_id": PHONE}).text
    assert client.get(f"{pages}/runs", params={"q": SAYINGS[0], "user_id": PHONE}).status_code == 200
    assert client.delete(f"/users/{EMAIL}", headers=tenant.headers("admin")).json()["erased_runs"]


def keep_every_block(database):
    """A search of the write-ahead log and of dead rows cannot see into a block, so each version of one is copied."""
    database.execute("""
        CREATE TABLE every_block (LIKE runs_block);
        CREATE FUNCTION keep_block() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO every_block VALUES (NEW.*); RETURN NULL; END';
        CREATE TRIGGER kept AFTER INSERT OR UPDATE ON runs_block FOR EACH ROW EXECUTE FUNCTION keep_block();
    """)


def blocks_ever_written(database):
    blocks = database.execute(f"SELECT {', '.join(LAYERS)} FROM every_block")
    return b"\n".join(layer for block in blocks for layer in decompress_layers(block))


def rows_of_every_table(database):
    """Postgres compresses long values itself, which could hide one from a search of its files."""
    tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
    values = [value for (table,) in tables for row in database.execute(f"SELECT * FROM {table}") for value in row]
    return b"\n".join(value if isinstance(value, bytes) else str(value).encode() for value in values)


def monitor(broker):
    """From now on the broker copies every command to this connection, where they wait to be read."""
    connection = broker.connection_pool.get_connection()
    connection.send_command("MONITOR")
    connection.read_response()
    return connection


def commands_heard(connection):
    lines = []
    while connection.can_read():
        lines.append(connection.read_response())
    # Celery writes a task's arguments in base64.
    bodies = [base64.b64decode(body) for line in lines for body in TASK_BODY.findall(line)]
    assert bodies
    return b"\n".join(lines + bodies)


def leaks_in(data):
    found = ((needle, data.find(needle.encode())) for needle in NEEDLES)
    return {needle: data[max(0, at - 60) : at + 40] for needle, at in found if at >= 0}


def test_personal_data_is_in_no_file_log_broker_message_or_reply(make_server):
    server = make_server().start()
    tenant, replies = server.new_tenant(), []
    database_url, redis_url = server.python(ADDRESSES).splitlines()
    with (
        redis.Redis.from_url(redis_url) as broker,
        psycopg.connect(database_url, autocommit=True) as database,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client,
    ):
        monitored = monitor(broker)
        keep_every_block(database)
        # Compressed page images would hide a leak from the search, and from nobody else.
        database.execute("ALTER SYSTEM SET wal_compression = off")
        database.execute("SELECT pg_reload_conf()")
        client.event_hooks["response"] = [lambda reply: replies.append(reply.read() + str(reply.headers.raw).encode())]
        send_everything(client, tenant)
        read_everything(client, tenant)
        client.event_hooks["response"] = []
        places = {"rows": rows_of_every_table(database), "blocks": blocks_ever_written(database)}
        type_into_pages(client, tenant)
        database.execute("CHECKPOINT")
        places["broker"] = commands_heard(monitored)
    for path in server.data_dir.rglob("*"):
        with suppress(FileNotFoundError):
            if path.is_file():
                places[str(path.relative_to(server.data_dir))] = path.read_bytes().rstrip(b"\0")
    server.stop()
    places |= {"output": server.log.read_bytes(), "replies": b"\n".join(replies)}

    assert {place: leaks for place, data in places.items() if (leaks := leaks_in(data))} == {}
    for marker, expected in {SAID: ["blocks"], COMPRESSED: ["blocks"], PLAIN: ["rows", "pg_wal", "base"]}.items():
        holding = " ".join(place for place, data in places.items() if marker.encode() in data)
        assert all(place in holding for place in (*expected, "replies")), holding
    assert b"runs.tasks.drain" in places["broker"]
    assert b"Turnlight is running" in places["output"]
    assert all(needle in ALL + PHONE + str(CARD) for needle in NEEDLES)


def test_what_a_tenants_rule_matched_is_stored_nowhere(sender, tenant, member):
    tenant.redaction_policy = {"rules": [{"name": "badge", "pattern": r"badge (?P<value>\d{7})"}]}
    tenant.save()
    lines = ["It is 5531982", "I have badge five five three one nine eight two", "My phone number is 553 1982"]
    for text in lines:
        sender.post({"run_id": "call", "type": "message", "role": "user", "text": text})
    sender.post({"run_id": "call", "type": "tool", "name": "find", "arguments": {"who": 5531982}})

    *messages, tool = member.run("call")["events"]
    redacted = ["It is [badge]", "I have badge [badge]", "My phone number is [badge]"]
    assert ([event["text"] for event in messages], tool["arguments"]) == (redacted, {"who": "[badge]"})
    assert "[phone]" not in json.dumps(member.run("call", "/turns"))
    assert columns_holding("5531982") <= {"Run.sealed_memory"}


@pytest.mark.parametrize("order", ["same post", "later", "before a rebuild", "long afterwards"])
def test_a_label_that_the_dialogue_reveals_outlives_neither_that_nor_erasure(
    sender, tenant, viewer, order, monkeypatch
):
    monkeypatch.setattr("runs.pipeline.dialogue.REWRITTEN_EVENTS", 1 if order == "long afterwards" else 100)
    tenant.declared_tags = ["who"]
    tenant.save()
    labelled = [
        own("run.started", 0, tags={"who": "Thorne"}),
        own("score", 1, name="matched", value="Thorne"),
        own("score", 2, name="outcome", value="booked"),
    ]
    revealing = [said("assistant", "What is your last name?", 3), said("user", "Thorne", 4)]
    if order != "same post":
        sender.post(labelled)
        assert "score.matched=Thorne" in viewer.get("/agents")["metrics"]
    sender.queue(labelled + revealing if order == "same post" else revealing)
    drain(tenant.pk)
    if order == "before a rebuild":
        list(rebuild(tenant))

    assert Reader(tenant, "admin").client.delete("/runs/call").status_code == 200
    merge_all()

    assert columns_holding("Thorne") == set()
    assert {"score.matched=[name]", "score.outcome=booked"} <= set(viewer.get("/agents")["metrics"])
