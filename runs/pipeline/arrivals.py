"""The part of a drain that needs no order, and so runs on several workers at once: read, scan and pack each event."""

from functools import lru_cache

from msgspec import Struct, convert, json

from runs.derive.ancestry import span_key
from runs.derive.error_groups import group_of
from runs.derive.score_labels import Labels
from runs.formats import packing
from runs.formats.times import plausible, position_of
from runs.pipeline.redacting import redact_event, redact_names
from runs.pricing.book import PriceBook
from runs.store.log import Event
from telemetry.redaction import Policy, Redactor, Scan, Utterance, utterance_of
from telemetry.sources import read
from telemetry.sources.facts import Fields, Moment, Reading
from tenants.models import Tenant


class Arrival(Struct, gc=False):
    """One event on its way to the log. `sent`, `reading` and the utterances are not redacted.

    A worker holds thousands at once, so their fields are kept as JSON, which takes less memory.
    """

    sent: bytes
    arrived_at: float
    reading: Reading
    scan: Scan
    run_key: int | None
    event: Event
    # What `event.content` holds, if it is a prompt, which the append compares with earlier ones.
    prompt: Fields | None
    by_caller: Utterance | None
    by_agent: Utterance | None


def redactor_of(tenant: Tenant) -> Redactor:
    return _redactor(json.encode(tenant.redaction_policy), tenant.secret)


@lru_cache(maxsize=256)
def _redactor(policy: bytes, secret: bytes) -> Redactor:
    return Redactor(convert(json.decode(policy), Policy), secret)


class Reader:
    def __init__(self, tenant: Tenant) -> None:
        self.tenant = tenant
        self.redactor = redactor_of(tenant)
        self._nothing_found = self.redactor.scan({})
        self._hash_of_id = lru_cache(maxsize=None)(tenant.hash)
        self._prices = PriceBook(tenant)
        self._labels = Labels(tenant)

    def arrivals(self, events: list[tuple[Fields, float]]) -> list[Arrival]:
        """Takes each event with when it arrived. A step at a time over them all keeps the processor's caches warm."""
        sent = [fields for fields, _ in events]
        readings, scans = list(map(read, sent)), list(map(self.redactor.scan, sent))
        contents = list(map(packing.pack_content, [scan.fields for scan in scans]))
        return list(map(self._arrival, events, readings, scans, contents))

    def _arrival(self, sent: tuple[Fields, float], reading: Reading, scan: Scan, content: bytes) -> Arrival:
        fields, arrived_at = sent
        key, ts = self._identify(reading), plausible(reading.ts, arrived_at) or arrived_at
        at = 0 if reading.at is None or reading.recalled else position_of(reading.at)
        event = Event(reading.facts, key, ts, at, 0, 0, content, reading.user_text, reading.agent_text)
        event.error_text = reading.error_text
        if scan.fields is not fields:
            redact_event(event, scan.restate)
            redact_names(event, scan.restate)
        facts = event.facts
        if facts.error:
            facts.error_group = group_of(self.tenant, facts.error, event.error_text)
        if facts.moment and (reading.user_text or reading.recalled):
            self._note_words(facts.moment, reading)
        if facts.usage:
            facts.usage.cost_usd = self._prices.cost(facts, ts)
        elif facts.notes:
            self._labels.measure(facts)
        run_key = None if reading.run_id is None else self._hash_of_id(reading.run_id)
        by_caller = utterance_of(self.redactor, "user", reading.user_text) if reading.user_text else None
        by_agent = utterance_of(self.redactor, "assistant", reading.agent_text) if reading.agent_text else None
        prompt = scan.fields if reading.repeats else None
        if scan.fields is fields:
            original, scan = content, self._nothing_found
        else:
            original = packing.pack_content(fields)
        return Arrival(original, arrived_at, reading, scan, run_key, event, prompt, by_caller, by_agent)

    def _identify(self, reading: Reading) -> int | None:
        facts = reading.facts
        if reading.trace_id is not None:
            facts.trace = self._hash_of_id(reading.trace_id)
            if facts.span and facts.span.id:
                return span_key(facts.trace, facts.span.id)
        return None if reading.event_id is None else self.tenant.hash(reading.event_id)

    def _note_words(self, moment: Moment, reading: Reading) -> None:
        """Only prompts are compared with one another. For the rest it is enough to know that there are words."""
        moment.recalled = reading.recalled
        if reading.user_text:
            moment.words = 1 if moment.opens == "speech" else self.tenant.hash(reading.user_text)
