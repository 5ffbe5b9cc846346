"""The part of a drain that needs no order, and so runs on several workers at once: read, scan and pack each event."""

from collections.abc import Callable
from functools import lru_cache

from msgspec import Struct, convert, json, structs

from runs import packing
from runs.derive.ancestry import span_key
from runs.error_groups import group_of
from runs.log import Logged
from runs.times import plausible
from telemetry.redaction import Policy, Redactor, Scan
from telemetry.sources import read
from telemetry.sources.facts import Facts, Fields, Reading
from tenants.models import Tenant


class Arrival(Struct, gc=False):
    """One event on its way to the log. `reading` and `original` are not redacted, and are never stored."""

    original: Fields
    arrived_at: float
    reading: Reading
    scan: Scan
    run_key: int | None
    event: Logged
    # What `event.packed_content` holds.
    content: Fields


def redactor_of(tenant: Tenant) -> Redactor:
    return _redactor(json.encode(tenant.redaction_policy), tenant.secret)


@lru_cache(maxsize=256)
def _redactor(policy: bytes, secret: bytes) -> Redactor:
    return Redactor(convert(json.decode(policy), Policy), secret)


class Reader:
    def __init__(self, tenant: Tenant) -> None:
        self.tenant = tenant
        self.redactor = redactor_of(tenant)
        self._hash_of_id = lru_cache(maxsize=None)(tenant.hash)

    def arrival(self, fields: Fields, arrived_at: float) -> Arrival:
        reading = read(fields)
        scan = self.redactor.scan(fields)
        event = Logged(reading.facts, self._identify(reading), plausible(reading.ts, arrived_at) or arrived_at)
        event.user_text, event.agent_text, event.error_text = reading.user_text, reading.agent_text, reading.error_text
        if scan.fields is not fields:
            redact_event(event, scan.restate)
        self._add_hashes(event, reading)
        event.packed_content = packing.pack_content(scan.fields)
        run_key = None if reading.run_id is None else self._hash_of_id(reading.run_id)
        return Arrival(fields, arrived_at, reading, scan, run_key, event, scan.fields)

    def _identify(self, reading: Reading) -> int | None:
        facts = reading.facts
        if reading.trace_id is not None:
            facts.trace = self._hash_of_id(reading.trace_id)
            if facts.span and facts.span.id:
                return span_key(facts.trace, facts.span.id)
        return None if reading.event_id is None else self.tenant.hash(reading.event_id)

    def _add_hashes(self, event: Logged, reading: Reading) -> None:
        facts = event.facts
        if facts.error:
            facts.error_group = group_of(self.tenant, facts.error, event.error_text)
        if facts.moment and (reading.user_text or reading.recalled):
            # Only prompts are compared with one another. For the rest it is enough to know that there are words.
            is_prompt = facts.moment.opens != "speech"
            words = (self.tenant.hash(reading.user_text) if is_prompt else 1) if reading.user_text else 0
            facts.moment = structs.replace(facts.moment, words=words, recalled=reading.recalled)


def redact_event(event: Logged, redact: Callable[[str], str]) -> None:
    """Redact every string that a source took from the event: its texts, and the names among its facts."""
    event.user_text = event.user_text and redact(event.user_text)
    event.agent_text = event.agent_text and redact(event.agent_text)
    event.error_text = event.error_text and redact(event.error_text)
    event.facts = _redact_facts(event.facts, redact)


def _redact_facts(facts: Facts, redact: Callable[[str], str]) -> Facts:
    def optional(name: str | None) -> str | None:
        return name and redact(name)

    def after_prefix(name: str) -> str:
        prefix, dot, chosen = name.partition(".")
        return prefix + dot + redact(chosen) if prefix in ("tag", "score") else name

    span, moment = facts.span, facts.moment
    if span:
        span = structs.replace(span, name=redact(span.name), outcome=optional(span.outcome))
        if facts.trace is None:
            span.id, span.parent_id = optional(span.id), optional(span.parent_id)
    if moment and (moment.tools or moment.asked):
        asked = tuple((call, redact(tool)) for call, tool in moment.asked)
        moment = structs.replace(moment, tools=tuple(map(redact, moment.tools)), asked=asked)
    return structs.replace(
        facts,
        type=redact(facts.type),
        span=span,
        moment=moment,
        model=optional(facts.model),
        provider=optional(facts.provider),
        error=optional(facts.error),
        labels=tuple(structs.replace(x, name=after_prefix(x.name), value=redact(x.value)) for x in facts.labels),
        measures=tuple((after_prefix(name), value) for name, value in facts.measures),
        notes=tuple((name, redact(value)) for name, value in facts.notes),
    )
