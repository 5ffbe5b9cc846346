"""The words beside a possible name that leave room for a person: a lead before it, or a trail after it."""

import re
from collections.abc import Iterable

from telemetry.redaction.folding import LETTER
from telemetry.redaction.passage import Passage
from telemetry.redaction.vocabulary.mentions import (
    ADDRESSING,
    BELONGINGS,
    CURRENCIES,
    DEEDS,
    HONORIFICS,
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


LEADS = PREPOSITIONS | VERBS | NAMING | RELATIONS | PROFESSIONS | HONORIFICS
LINKING = frozenset({"is", "was", "will", "be", "called"})
OBJECT_OPENERS = frozenset({"are", "a", "an", "the", "at", "in", "on", "as"})
ABBREVIATED = ("dr", "dra", "prof", "mr", "mrs", "ms")
BEFORE_NAMES = LEADS | LINKING | frozenset(ABBREVIATED)
# The prefilter looks for these three patterns.
WEAK_LEAD = _any(PREPOSITIONS | VERBS)
STRONG_LEAD = (
    rf"{_any(NAMING | RELATIONS | PROFESSIONS | HONORIFICS)}(?: ?[,.])? |{_any(ABBREVIATED)}\."
    rf"|{_any(PEOPLE)} (?:{_any(LINKING)} )+|{_any(SPEAKING | CURRENCIES)} (?:to|with) "
)
TRAIL = (
    rf"(?: ?'s {_any(BELONGINGS)}| {_any(DEEDS)}| party| is (?:my|your) {_any(RELATIONS)}"
    r"|let [a-z]+ know|booking|reservation)"
)
AFTER_WEAK_LEAD = re.compile(rf" ({WEAK_LEAD})(?= ([{LETTER}]+) ?([{LETTER}]*))")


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
    if before == "of" and words[first - 2] in ("name", "behalf"):
        return "under"
    return before if before in LEADS else ""


def is_address(passage: Passage, first: int) -> bool:
    """Says whether the word stands where a speaker would put the listener's name, or that of someone presented."""
    words, gap = passage.words, passage.gaps[first + 1]
    is_last = first == passage.count - 1 or gap[:1] in (",", ".", "?", "!")
    is_object = words[first - 1] in LINKING or words[first - 1] in OBJECT_OPENERS
    is_to_listener = is_last and not is_object and "you" in words[max(first - 8, 0) : first]
    is_presented = words[first + 1 : first + 3] == ["is", "a"] and "old" in words[first + 3 : first + 9]
    return words[first - 1] in ADDRESSING or is_to_listener or is_presented


def has_trail(passage: Passage, stop: int) -> bool:
    after, then, last = passage.words[stop : stop + 3]
    is_stated = after == "is" and then in ("my", "your") and last in RELATIONS
    return (after == "'s" and then in BELONGINGS) or after in DEEDS or after == "party" or is_stated
