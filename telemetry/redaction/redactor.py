"""Redacts strings, events and ids under one tenant's policy."""

import hmac
import re
from dataclasses import dataclass
from typing import Any

from telemetry.redaction.identity import normalise_identity
from telemetry.redaction.policy import Policy

PATTERNS = re.compile(
    r"(?P<email>(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+)|(?P<phone>\+\d[\d ()-]{7,16}\d)"
    r"|(?P<card>\b[3-6]\d{3}(?:[ -]\d{4}){3}\b)|(?P<secret>\beyJ[\w-]+\.[\w-]+\.[\w-]+)"
)


@dataclass(slots=True)
class Scan:
    fields: dict[str, Any]
    redactor: "Redactor"

    def restate(self, text: str) -> str:
        return self.redactor.text(text)


class Redactor:
    def __init__(self, policy: Policy, secret: bytes) -> None:
        self.policy, self.secret = policy, secret

    def text(self, text: str) -> str:
        return PATTERNS.sub(lambda match: f"[{match.lastgroup}]", text)

    def scan(self, fields: dict[str, Any]) -> Scan:
        redacted = self._value(fields)
        return Scan(fields if redacted == fields else redacted, self)

    def identifier(self, text: str) -> str:
        def pseudonym(match: re.Match[str]) -> str:
            token = hmac.digest(self.secret, normalise_identity(match[0]).encode(), "sha256").hex()[:16]
            return f"[{match.lastgroup}:{token}]"

        return PATTERNS.sub(pseudonym, text)

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._value(item) for item in value]
        return self.text(value) if isinstance(value, str) else value
