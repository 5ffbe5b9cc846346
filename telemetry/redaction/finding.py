"""A stretch of text to remove, and how its value may be recognised when it is repeated."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

# A form says how a known value is recognised again. An introduction is a name that is the caller's only if the caller
# said it, since agents introduce themselves too. A quote is an utterance and the part of it to remove, for a value too
# short to look for anywhere else.
Form = Literal["digits", "date", "words", "name", "introduction", "literal", "quote"]


class KnownValue(NamedTuple):
    """A removed value that its run remembers, so that repeats of it are removed too. It is stored by position."""

    kind: str
    form: Form
    value: str


class Finding(NamedTuple):
    start: int
    end: int
    kind: str
    known_value: KnownValue | None = None
    action: str = "replace"
    # This is written on each side of the placeholder when that replaces a number in JSON text, to keep the JSON valid.
    quote: str = ""


def found(start: int, end: int, kind: str, form: Form, value: str) -> Finding:
    return Finding(start, end, kind, KnownValue(kind, form, value))


def without_overlaps(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Sorts the findings by position, and joins those that overlap into one that covers them all."""
    merged: list[Finding] = []
    for finding in sorted(findings, key=lambda finding: (finding.start, -finding.end)):
        if not merged or finding.start >= merged[-1].end:
            merged.append(finding)
        elif finding.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=finding.end)
    return tuple(merged)
