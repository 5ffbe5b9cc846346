"""Finds personal data and credentials in events, written or spoken, and replaces them with `[kind]`."""

from telemetry.redaction.dialogue import Dialogue
from telemetry.redaction.identity import normalise_identity, possible_identities
from telemetry.redaction.policy import KINDS, InvalidRule, Policy, Rule
from telemetry.redaction.redactor import Redactor
from telemetry.redaction.scan import Scan
from telemetry.redaction.utterances import Utterance, utterance_of

__all__ = [
    "KINDS",
    "Dialogue",
    "InvalidRule",
    "Policy",
    "Redactor",
    "Rule",
    "Scan",
    "Utterance",
    "normalise_identity",
    "possible_identities",
    "utterance_of",
]
