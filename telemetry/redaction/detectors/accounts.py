"""Account, member, policy and medical record numbers. They have no checksum or layout, so each needs a label."""

import re
from collections.abc import Iterator

from telemetry.redaction import codes
from telemetry.redaction.finding import Finding
from telemetry.redaction.folding import words_of
from telemetry.redaction.passage import Passage
from telemetry.redaction.vocabulary.accounts import HOLDINGS, LABELS, LOOKUP_LABELS, NOT_HELD, PURCHASES
from telemetry.redaction.vocabulary.cues import COPULAS, LINKS, PREPOSITIONS
from telemetry.redaction.vocabulary.english import is_english
from telemetry.redaction.vocabulary.everyday import GRAMMAR
from telemetry.redaction.vocabulary.numbers import FILLERS

OPENERS = HOLDINGS | {label[0] for label in LABELS | LOOKUP_LABELS}
ANY_LABELS = LABELS | frozenset(zip(HOLDINGS))
AMOUNT = re.compile(r"\d+[.,:/][\d.,:/]+")
LONGEST_LABEL = max(map(len, LABELS))
# A bare "account" or "policy" is also followed by years, counts and amounts, which are shorter.
FEWEST_DIGITS, FEWEST_DIGITS_UNLABELLED = 3, 5
LONGEST = 34
LEAD_INS = LINKS | FILLERS | words_of("let me see hold")
MOST_QUALIFYING_WORDS = 6
CODE_GAP = re.compile(r"[_/$€£₹]")


def find(passage: Passage) -> Iterator[Finding]:
    done = 0
    for first, stop in _labels(passage, ANY_LABELS):
        if first >= done:
            finding, done = _number_at_label(passage, first, stop)
            if finding:
                yield finding


def is_labelled(passage: Passage, label: int, index: int) -> bool:
    """Says whether a label that starts at the word `label` makes the word `index` part of such a number."""
    stop = _label_stop(passage, label, ANY_LABELS)
    finding = _number_at_label(passage, label, stop)[0] if stop else None
    return finding is not None and finding.start <= passage.start(index) < finding.end


def _number_at_label(passage: Passage, first: int, stop: int) -> tuple[Finding | None, int]:
    """Gives the label's number, and the index of the last word that was read as part of it."""
    if passage.words[first - 1] in NOT_HELD or CODE_GAP.search(passage.gaps[stop]):
        return None, first
    is_bare = stop - first == 1 and passage.words[first] in HOLDINGS
    if run := _run_after_holding(passage, first) if is_bare else _run_after(passage, stop):
        return number_in(passage, run, FEWEST_DIGITS_UNLABELLED if is_bare else FEWEST_DIGITS, stop), run[-1]
    run = [] if is_bare else _run_before(passage, first)
    return number_in(passage, run, FEWEST_DIGITS) if run else None, first


def is_named(passage: Passage, is_asked: bool) -> bool:
    """Says whether the text speaks of such a number."""
    is_lookup = is_asked and PURCHASES.isdisjoint(passage.words)
    return any(_labels(passage, LABELS | LOOKUP_LABELS if is_lookup else LABELS))


def _labels(passage: Passage, labels: frozenset[tuple[str, ...]]) -> Iterator[tuple[int, int]]:
    for first in [index for index, word in enumerate(passage.words) if word in OPENERS]:
        if stop := _label_stop(passage, first, labels):
            yield first, stop


def _label_stop(passage: Passage, first: int, labels: frozenset[tuple[str, ...]]) -> int | None:
    stops = range(first + LONGEST_LABEL, first, -1)
    return next((stop for stop in stops if tuple(passage.words[first:stop]) in labels), None)


def _run_after(passage: Passage, stop: int) -> list[int]:
    words = passage.words
    if words[stop] in PREPOSITIONS:  # "The member ID on my card is ..."
        stop = next((n for n in range(stop, stop + MOST_QUALIFYING_WORDS) if words[n] in COPULAS), stop)
    first = passage.skip(stop, LEAD_INS, most=MOST_QUALIFYING_WORDS)
    is_prefixed = words[first] in codes.SOUNDALIKES or _is_prefix(passage, first)
    return codes.run_at(passage, first) or (codes.run_at(passage, first + 1) if is_prefixed else [])


def _run_after_holding(passage: Passage, holding: int) -> list[int]:
    """In "the balance on my account is 12000", the account is not what is being read out."""
    first = passage.skip(holding + 1, COPULAS, FILLERS, most=3)
    is_attached = first > holding + 1 and not PREPOSITIONS.isdisjoint(passage.words[max(holding - 3, 0) : holding])
    is_amount = AMOUNT.fullmatch(passage.words[first]) is not None
    if is_attached or is_amount or passage.opens_sentence(holding + 1):
        return []
    is_prefixed = passage.gaps[first + 1] == "-" and _is_prefix(passage, first)
    return codes.run_at(passage, first) or (codes.run_at(passage, first + 1) if is_prefixed else [])


def _run_before(passage: Passage, label: int) -> list[int]:
    """Finds the number in "4471 is my account number"."""
    stop = label
    while stop > max(label - 3, 0) and passage.words[stop - 1] in LINKS:
        stop -= 1
    first = stop
    while first > max(stop - LONGEST, 0) and codes.is_characters(passage, first - 1):
        first -= 1
    is_stated = not COPULAS.isdisjoint(passage.words[stop:label]) or not passage.words[label + 2]
    return list(range(first, stop)) if is_stated and not passage.is_reference(first) else []


def _is_prefix(passage: Passage, index: int) -> bool:
    """Says whether the word can be the letters that open a number, as in "POL-99120" or "red 2256"."""
    word = passage.words[index]
    if not word.isalpha() or passage.cue_at(index):
        return False
    gap = passage.gaps[index + 1]
    is_short = len(word) <= codes.LONGEST_CHUNK or not is_english(word)
    return gap == "-" or (gap == " " and is_short and word not in GRAMMAR and word not in LINKS)


def number_in(passage: Passage, run: list[int], fewest_digits: int, earliest: int = 0) -> Finding | None:
    """Gives a finding for the run of characters, if it can be such a number. It starts no sooner than `earliest`."""
    first, stop = codes.span_of(passage, run)
    first = max(first - _is_prefix(passage, first - 1), earliest)
    value = codes.typed(passage, first, stop)
    digits = sum(map(str.isdigit, value))
    is_mixed = 0 < digits < len(value) and len(value) > fewest_digits + 1
    if not (digits >= fewest_digits or is_mixed) or len(value) > LONGEST:
        return None
    return passage.finding(first, stop, "account", "digits" if value.isdigit() else "words", value)
