"""Redacts strings, events and ids for one tenant. Nothing here depends on what a run said before."""

import hmac
from typing import Any

from telemetry.redaction.finding import Finding
from telemetry.redaction.identity import normalise_identity
from telemetry.redaction.matcher import matcher_for
from telemetry.redaction.policy import Policy
from telemetry.redaction.scan import Scan

# A token with no digits can never be taken for a number.
TOKEN_LETTERS = str.maketrans("0123456789abcdef", "abcdefghijklmnop")


class Redactor:
    def __init__(self, policy: Policy, secret: bytes) -> None:
        self.matcher = matcher_for(policy)
        self._secret = secret

    def text(self, text: str) -> str:
        if text in self.matcher.clean:
            return text
        walker = Scan(self.matcher, self.placeholder)
        findings = walker.in_string(text, self.matcher.loose_text)
        return walker.rewrite(text, findings) if findings else text

    def scan(self, fields: dict[str, Any]) -> Scan:
        scan = Scan(self.matcher, self.placeholder)
        scan.original, scan.fields = fields, scan.object(fields, self.matcher.root)
        if scan.fields is fields:
            self.matcher.clean_resource = fields.get("resource")
        return scan

    def identifier(self, text: str) -> str:
        """Redacts a run id or a user id. A match becomes a pseudonym, so that different ids stay different."""
        findings = self.matcher.in_identifier(text)
        return Scan(self.matcher, self.placeholder).rewrite(text, findings) if findings else text

    def placeholder(self, finding: Finding, text: str) -> str:
        if finding.action == "replace":
            return f"[{finding.kind}]"
        if finding.action == "drop":
            return ""
        return f"[{finding.kind}:{self.token_of(finding.typed or text[finding.start : finding.end])}]"

    def token_of(self, value: str) -> str:
        """Gives the part of a pseudonym that stands for the value, whatever its kind."""
        spelling = normalise_identity(value).casefold()
        digest = hmac.digest(self._secret, spelling.encode(errors="surrogatepass"), "sha256")
        return digest[:8].hex().translate(TOKEN_LETTERS)
