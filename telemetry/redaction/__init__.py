"""Finds personal data and credentials in events, written or spoken, and replaces them with `[kind]`.

There is one way to redact events: `scan_event` for each, and then `Dialogue.redact` for those of one run.
`redact_conversation` does both for a conversation that is at hand whole.
"""

from telemetry.redaction.conversations import redact_conversation
from telemetry.redaction.dialogue import Dialogue
from telemetry.redaction.events import ScannedEvent, scan_event
from telemetry.redaction.identity import normalise_identity, possible_identities
from telemetry.redaction.policy import KINDS, InvalidRule, Policy, Rule
from telemetry.redaction.redactor import Redactor
from telemetry.redaction.scan import Scan

__all__ = [
    "KINDS",
    "Dialogue",
    "InvalidRule",
    "Policy",
    "Redactor",
    "Rule",
    "Scan",
    "ScannedEvent",
    "normalise_identity",
    "possible_identities",
    "redact_conversation",
    "scan_event",
]
