"""The first half of redacting an event, which needs nothing from its run. `Dialogue.redact` is the second."""

from msgspec import Struct

from telemetry.redaction.redactor import Redactor
from telemetry.redaction.scan import Scan
from telemetry.redaction.utterances import Utterance, utterance_of
from telemetry.sources.facts import Fields, Reading


class ScannedEvent(Struct, gc=False):
    """An event after its scan. `scan.fields` is redacted as far as the event alone allows, and utterances are not."""

    scan: Scan
    by_caller: Utterance | None
    by_agent: Utterance | None
    # This orders the utterances of a run. Set it before calling `Dialogue.redact`.
    at: int = 0


def scan_event(redactor: Redactor, fields: Fields, reading: Reading) -> ScannedEvent:
    return ScannedEvent(
        redactor.scan(fields),
        utterance_of(redactor, "user", reading.user_text) if reading.user_text else None,
        utterance_of(redactor, "assistant", reading.agent_text) if reading.agent_text else None,
    )
