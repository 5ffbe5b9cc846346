"""What a request brings, and what a view asks for."""

from typing import Any


def bearer_of(authorization: str) -> str:
    """The secret in an `Authorization` header, or nothing if it has another scheme."""
    scheme, _, secret = authorization.strip().partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def rule_of(view: Any, method: str | None) -> str | None:
    rule: str | dict[str | None, str] = view.access_rule
    return rule if isinstance(rule, str) else rule.get("GET" if method == "HEAD" else method)
