"""Redacting a whole conversation that is not stored, such as a file or an admin's sample."""

from telemetry import sources
from telemetry.redaction.dialogue import Dialogue
from telemetry.redaction.events import scan_event
from telemetry.redaction.redactor import Redactor
from telemetry.sources.facts import Fields

# This is in the year 5138. It keeps a sender's absurd time within 64 bits as microseconds.
LATEST_SECONDS = 10**11


def redact_conversation(redactor: Redactor, events: list[Fields]) -> list[Fields]:
    """Gives what a server would store. An event with no time follows the one before it."""
    scanned, at = [], 0
    for fields in events:
        reading = sources.read(fields)
        event = scan_event(redactor, fields, reading)
        event.at = at = int(min(reading.at or reading.ts or 0, LATEST_SECONDS) * 1e6) or at + 2
        scanned.append(event)
    return Dialogue(redactor).redact(scanned)
