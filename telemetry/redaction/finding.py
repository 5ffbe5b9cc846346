"""A stretch of text to remove, and how its value may be recognised when it is repeated."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

# An introduction is a name that is the caller's only if the caller said it: agents introduce themselves too.
# A quote is an utterance and the part of it to remove, for a value too short to look for anywhere else.
Form = Literal["digits", "date", "words", "name", "introduction", "literal", "quote"]


class Echo(NamedTuple):
    kind: str
    form: Form
    value: str


class Finding(NamedTuple):
    start: int
    end: int
    kind: str
    echo: Echo | None = None
    action: str = "replace"
    # Stands on each side of the placeholder, where that takes the place of a number in JSON text.
    quote: str = ""


def found(start: int, end: int, kind: str, form: Form, value: str) -> Finding:
    return Finding(start, end, kind, Echo(kind, form, value))


def without_overlaps(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """In order of position. Findings that overlap become one that covers them all."""
    merged: list[Finding] = []
    for finding in sorted(findings, key=lambda finding: (finding.start, -finding.end)):
        if not merged or finding.start >= merged[-1].end:
            merged.append(finding)
        elif finding.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=finding.end)
    return tuple(merged)
