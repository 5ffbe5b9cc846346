"""A stretch of text to remove, and how its value may be recognised when it is repeated."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

# A form says how a known value is recognised again. An introduction is a name that is the caller's only if the caller
# said it, since agents introduce themselves too. A quote is an utterance and the part of it to remove, for a value too
# short to look for anywhere else. A value that a tenant's rule removed has that rule's action as its form.
Form = Literal["digits", "date", "words", "name", "introduction", "literal", "quote", "replace", "pseudonymise", "drop"]
RULE_FORMS = ("replace", "pseudonymise", "drop")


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
    # Only a tenant's rule sets this. It is the value as plainly typed, from which its pseudonym is made.
    typed: str = ""
    # These are the known values of the built-in findings that a rule's finding has grown to cover.
    covered: tuple[KnownValue, ...] = ()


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


def rules_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Works as `without_overlaps`, but a rule's finding wins over a built-in one, and grows to cover all of it."""
    findings = list(findings)
    own = list(without_overlaps(finding for finding in findings if finding.typed))
    if not own:
        return without_overlaps(findings)
    apart, first = [], 0
    for builtin in without_overlaps(finding for finding in findings if not finding.typed):
        while first < len(own) and own[first].end <= builtin.start:
            first += 1
        stop = first
        while stop < len(own) and own[stop].start < builtin.end:
            stop += 1
        if stop == first:
            apart.append(builtin)
        else:
            own[first:stop] = _covering(own[first:stop], builtin)
    return tuple(sorted([*own, *apart], key=lambda finding: finding.start))


def _covering(own: list[Finding], builtin: Finding) -> list[Finding]:
    if own[0].start <= builtin.start and own[0].end >= builtin.end:
        return own
    ends = [*(finding.start for finding in own[1:]), max(own[-1].end, builtin.end)]
    grown = [finding._replace(end=end) for finding, end in zip(own, ends, strict=True)]
    covered = (*own[0].covered, builtin.known_value) if builtin.known_value else own[0].covered
    return [grown[0]._replace(start=min(own[0].start, builtin.start), covered=covered), *grown[1:]]
