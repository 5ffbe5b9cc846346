"""Cards, phone numbers and national ids that are written in a layout of their own."""

import re
from collections.abc import Iterator

from telemetry.redaction.checks import is_major_card
from telemetry.redaction.detectors.digits import is_attached
from telemetry.redaction.detectors.ibans import read_characters
from telemetry.redaction.detectors.references import outweighs_layout
from telemetry.redaction.finding import Finding, found
from telemetry.redaction.folding import without_fraction
from telemetry.redaction.passage import Passage
from telemetry.redaction.vocabulary.cues import (
    LINKS,
)
from telemetry.redaction.vocabulary.numbers import FILLERS

EXTENSION = r"(?:[ ]?(?:x|ext\.?[ ]?)\d{1,5})?"
FORMATTED = re.compile(
    rf"""(?=[\d(+])(?:
      (?<![a-z0-9+])(?P<international>\(?\+\ ?[1-9](?:[ .()-]{{0,2}}\d){{6,14}}){EXTENSION}
    | (?<![a-z0-9])(?<!\d[.-])(?:
        (?P<card>\d{{4}}(?P<gap>[ .-]|\ -\ |\ \ )(?:\d{{4}}(?P=gap)\d{{4}}(?P=gap)\d{{4}}|\d{{6}}(?P=gap)\d{{5}})
            |\d{{15,16}})
      | (?P<phone>(?:(?:00)?1[ .-])?(?:\(\d{{3}}\)\ ?\d{{3}}[ .-]?|\d{{3}}(?P<dash>[.-])\d{{3}}(?P=dash)
            |[2-9]\d\d\ \d{{3}}-)\d{{4}}){EXTENSION}
      | (?P<ssn>\d{{3}}-\d\d-\d{{4}})(?!-[a-z])
    ))(?![a-z0-9]|[.:-]\d)""",
    re.VERBOSE | re.ASCII,
)
NATIONAL_ID = re.compile(r"\b(?:[a-z]{2} ?\d\d ?\d\d ?\d\d ?[a-d]|[xyz]?\d{7,8}-?[a-z]|\d\d ?\d{6} ?[a-z] ?\d{3})\b")


def find_formatted(passage: Passage) -> Iterator[Finding]:
    """Finds numbers whose layout says what they are."""
    for match in FORMATTED.finditer(passage.folded):
        kind = next(name for name in ("international", "card", "phone", "ssn") if match[name])
        number = without_fraction(match[kind])
        digits = re.sub(r"\D", "", number)
        if kind == "international":
            if len(digits) > 7 and not re.fullmatch(r"\+\d+\.\d+", number):
                yield found(*match.span(), "phone", "digits", digits)
        elif is_major_card(digits) if kind == "card" else not _is_labelled(passage, match.start(), kind):
            yield found(*match.span(), kind, "digits", digits)


def find_national_ids(passage: Passage) -> Iterator[Finding]:
    """Finds British, Spanish and German ids, which hold letters."""
    for match in NATIONAL_ID.finditer(passage.folded):
        if any(cue.kind == "ssn" for cue, _ in passage.cues_before(passage.index_at(match.start()))):
            yield found(*match.span(), "ssn", "literal", match[0])
    for first in (passage.skip(cue.stop, LINKS, FILLERS) for cue in passage.cues if cue.kind == "ssn"):
        if len(passage.spelling_at(first)[0]) > 1 and len((spelled := read_characters(passage, first, 18))[0]) >= 8:
            stop = passage.spelling_at(spelled[1])[1]
            yield passage.finding(first, stop, "ssn", "words", passage.typed(first, stop))


def _is_labelled(passage: Passage, position: int, kind: str) -> bool:
    """Whether the number is called a reference, in words or by a prefix as in INV-300-447-1090."""
    index = passage.index_at(position)
    has_prefix = passage.gaps[index] == "-" and passage.words[index - 1].isalpha()
    if has_prefix and passage.text[passage.start(index - 1) : passage.end(index - 1)].isupper():
        return True
    cue = passage.reference_before(index)
    if cue is None or any(is_attached(passage, other, index) for other, _ in passage.cues_before(index)):
        return False
    return kind != "phone" or outweighs_layout(passage, cue, index)
