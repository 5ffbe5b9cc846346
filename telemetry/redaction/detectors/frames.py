"""The words beside a possible name that leave room for a person: a lead before it, or a trail after it."""

import re
from collections.abc import Iterable

from telemetry.redaction.folding import LETTER
from telemetry.redaction.passage import Passage
from telemetry.redaction.vocabulary.mentions import (
    BELONGINGS,
    CURRENCIES,
    DEEDS,
    NAMING,
    PEOPLE,
    PREPOSITIONS,
    PROFESSIONS,
    RELATIONS,
    SPEAKING,
    VERBS,
)


def _any(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(words))})"


LEADS = PREPOSITIONS | VERBS | NAMING | RELATIONS | PROFESSIONS
LINKING = frozenset({"is", "was", "will", "be", "called"})
ABBREVIATED = ("dr", "dra", "prof")
# The prefilter looks for these three patterns.
WEAK_LEAD = _any(PREPOSITIONS | VERBS)
STRONG_LEAD = (
    rf"{_any(NAMING | RELATIONS | PROFESSIONS)}[,.]? |{_any(ABBREVIATED)}\."
    rf"|{_any(PEOPLE)} (?:{_any(LINKING)} )+|{_any(SPEAKING | CURRENCIES)} (?:to|with) "
)
TRAIL = (
    rf"(?: ?'s {_any(BELONGINGS)}| {_any(DEEDS)}| party| is (?:my|your) {_any(RELATIONS)}"
    r"|let [a-z]+ know|booking|reservation)"
)
AFTER_WEAK_LEAD = re.compile(rf" {WEAK_LEAD}(?= ([{LETTER}]+))")


def lead_of(passage: Passage, first: int) -> str:
    """Gives the word that frames the name which starts at `first`, or an empty string."""
    words, gap = passage.words, passage.gaps[first]
    before = words[first - 1]
    if before in ABBREVIATED:
        return before if gap in (" ", ".", ". ") else ""
    if gap != " " and not (gap == ", " and before in RELATIONS):
        return ""
    if before in LINKING:
        subject = words[first - 2 - (words[first - 2] in LINKING)]
        return subject if subject in PEOPLE else ""
    if before == "of" and words[first - 2] == "name":
        return "under"
    return before if before in LEADS else ""


def has_trail(passage: Passage, stop: int) -> bool:
    after, then, last = passage.words[stop : stop + 3]
    is_stated = after == "is" and then in ("my", "your") and last in RELATIONS
    return (after == "'s" and then in BELONGINGS) or after in DEEDS or after == "party" or is_stated
