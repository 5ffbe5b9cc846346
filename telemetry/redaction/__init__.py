"""Finds personal data and credentials in events, written or spoken, and replaces them with `[kind]`."""

from telemetry.redaction.dialogue import Dialogue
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
    "normalise_identity",
    "possible_identities",
]
