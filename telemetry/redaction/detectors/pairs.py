"""Values that a key gives away inside text that is not JSON: logs, query strings, headers and Python reprs."""

import re
from collections.abc import Iterator

from telemetry.redaction.detectors.keys import keyed_finding, meaning_of
from telemetry.redaction.finding import Finding
from telemetry.redaction.passage import Passage

KEY = re.compile(r"""(?<![\w.-])(?P<key>[\w.-]{2,80}+)\\*+["']? ?(?P<sign>=>|[:=]) ?(?![=/])""")
# A quoted value may hold escapes unless its own quotes are escaped, and may be cut off by the end of the text.
VALUE = re.compile(
    r"""b?\\*+"((?<!\\")(?:[^"\\\n]|\\.){1,300}+(?="|\Z)|[^"\\\n]{1,300})\\*(?:"|\Z)"""
    r"""|b?'([^'\n]{1,300})'|([^\s"'&,;(){}<>\[\]\\]{1,2000})"""
)
IDENTIFIER = re.compile(r"[A-Za-z_.]+")
HEADER = re.compile(r"(?:(?:bearer|basic|digest|token) )?([^\n\"'\\]{1,4000})")


def _is_expression(text: str, key: str, start: int, end: int) -> bool:
    """Source code names its values: `password = form.get(...)`, `secret=secret`, `token = self.token`."""
    value = text[start:end]
    is_named_alike = value.endswith(f"_{key}") or (value == key and text[end : end + 1] in (",", ")"))
    is_used = text[end : end + 1] in ("(", "[") or value.startswith(("self.", "this.")) or is_named_alike
    return is_used and IDENTIFIER.fullmatch(value) is not None


def _is_key(text: str, position: int) -> bool:
    """Says whether another sensitive key stands where the value should, as in "password: pin: 1234"."""
    pair = KEY.match(text, position)
    return pair is not None and bool(meaning_of("text." + pair["key"]).holds)


def find(passage: Passage) -> Iterator[Finding]:
    text, folded = passage.text, passage.folded
    done = 0
    for pair in KEY.finditer(text):
        holds = meaning_of("text." + pair["key"]).holds
        if not holds or pair.end() < done or _is_key(text, pair.end()):
            continue
        is_cookie = pair["key"].lower().endswith("cookie") and pair["sign"] == ":" and text[pair.end("key")] == ":"
        if not (value := (HEADER if is_cookie else VALUE).match(text, pair.end())):
            continue
        start, end = value.span(value.lastindex or 0)
        if value.lastindex == 3 and _is_expression(text, pair["key"], start, end):
            continue
        is_prose = value.lastindex == 3 and pair["sign"] == ":" and text[pair.end("key")] == ":"
        # After "Phone:" or "Address:" the value goes on past a space, which other detectors know how to follow.
        if is_prose and not re.search("[a-z][A-Z_-]|[A-Z]_", pair["key"]) and holds not in ("token", "secret"):
            continue
        if (
            is_prose
            and holds == "secret"
            and text[start:end].isalpha()
            and re.match(" [a-z0-9]", folded[end : end + 2])
        ):
            continue
        end -= is_prose and text[end - 1] == "."
        if finding := keyed_finding(holds, text[start:end], folded[start:end]):
            done = end
            yield finding._replace(start=start, end=end)
