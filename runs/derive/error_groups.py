"""Errors whose messages differ only in ids, numbers and quoted values belong together."""

import re

from msgspec.structs import replace

from runs.store.log import Event
from tenants.models import Tenant

MESSAGE_CHARACTERS = 300
VARIABLE_PARTS = re.compile(
    r"""(?P<status>(?<![\w.#/-])[45]\d\d(?![\w.]|\ ?(?:ms|s|bytes|tokens)\b))
    | https?://\S+ | (?<![\w=])'[^'\s]*' | (?<![\w=])"[^"\s]*" | [\w.:/-]*\d[\w.:/-]*""",
    re.VERBOSE,
)
STATUS_CONTEXT = re.compile(r"(?:^|[:(]|status\w*|code|http|error|returned|answered)[\s=:\"']*$", re.IGNORECASE)


def _generalise(match: re.Match[str]) -> str:
    is_http_status = match["status"] and STATUS_CONTEXT.search(match.string[: match.start()])
    return match[0] if is_http_status else "…"


def pattern_of(message: str | None) -> str:
    """The first line of a message with its variable parts removed. An HTTP status stays, as it tells causes apart."""
    return VARIABLE_PARTS.sub(_generalise, (message or "").strip().partition("\n")[0][:MESSAGE_CHARACTERS])


def group_of(tenant: Tenant, source: str, message: str | None) -> int:
    return tenant.hash(f"{source}\n{pattern_of(message)}")


def regroup(tenant: Tenant, event: Event) -> None:
    """Gives an error the group of its present message. One whose message has expired keeps its group."""
    if (source := event.facts.error) and (event.error_text is not None or event.content):
        event.facts = replace(event.facts, error_group=group_of(tenant, source, event.error_text))
