"""Account, member, policy and medical record numbers. They have no checksum or layout, so each needs a label."""

import re
from collections.abc import Iterator

from telemetry.redaction import codes
from telemetry.redaction.finding import Finding
from telemetry.redaction.folding import MASK, words_of
from telemetry.redaction.passage import Passage
from telemetry.redaction.vocabulary.accounts import HOLDINGS, LABELS, LOOKUP_LABELS, PURCHASES
from telemetry.redaction.vocabulary.cues import COPULAS, LINKS, PREPOSITIONS
from telemetry.redaction.vocabulary.everyday import GRAMMAR
from telemetry.redaction.vocabulary.numbers import FILLERS
from telemetry.redaction.vocabulary.english import is_english

OPENERS = HOLDINGS | {label[0] for label in LABELS | LOOKUP_LABELS}
LONGEST_LABEL = max(map(len, LABELS))
# A bare "account" or "policy" is also followed by years, counts and amounts, which are shorter.
FEWEST_DIGITS, FEWEST_DIGITS_UNLABELLED = 3, 5
LONGEST = 34
LEAD_INS = LINKS | FILLERS | words_of("let me see hold")
MOST_QUALIFYING_WORDS = 6
CODE_GAP = re.compile(r"[_/$€£₹]")


def find(passage: Passage) -> Iterator[Finding]:
    labels = list(_labels(passage, LABELS | {(word,) for word in HOLDINGS}))
    runs = {run[0]: run for run in codes.runs(passage)} if labels else {}
    ends = {run[-1] + 1: run for run in runs.values()}
    for first, stop in labels:
        is_bare = stop - first == 1 and passage.words[first] in HOLDINGS
        fewest = FEWEST_DIGITS_UNLABELLED if is_bare else FEWEST_DIGITS
        run = None if CODE_GAP.search(passage.gaps[stop]) else _run_after(passage, stop, runs, is_bare)
        if is_bare and passage.words[first - 1] in PREPOSITIONS | {"my", "your", "the"} and run and run[0] > stop:
            run = run if passage.words[first - 2] not in PREPOSITIONS and passage.words[first - 1] not in PREPOSITIONS else None
        if not run and not is_bare:
            run = _run_before(passage, first, ends)
        if run and (finding := number_in(passage, run, fewest, stop if run[0] >= stop else 0)):
            yield finding


def is_named(passage: Passage, is_asked: bool) -> bool:
    """Says whether the text speaks of such a number."""
    is_lookup = is_asked and PURCHASES.isdisjoint(passage.words)
    return any(_labels(passage, LABELS | LOOKUP_LABELS if is_lookup else LABELS))


def _labels(passage: Passage, labels: frozenset[tuple[str, ...]]) -> Iterator[tuple[int, int]]:
    words = passage.words
    for first in [index for index, word in enumerate(words) if word in OPENERS]:
        stops = range(first + LONGEST_LABEL, first, -1)
        if stop := next((stop for stop in stops if tuple(words[first:stop]) in labels), None):
            yield first, stop


def _run_after(passage: Passage, stop: int, runs: dict[int, list[int]], is_bare: bool) -> list[int] | None:
    words = passage.words
    if not is_bare and words[stop] in PREPOSITIONS:  # "The member ID on my card is ..."
        stop = next((n for n in range(stop, stop + MOST_QUALIFYING_WORDS) if words[n] in COPULAS), stop)
    first = passage.skip(stop, LEAD_INS)
    if is_bare and any(map(passage.opens_sentence, range(stop, first + 1))):
        return None
    is_prefixed = words[first] in codes.SOUNDALIKES or (not is_bare and _is_prefix(passage, first))
    return next((runs[n] for n in range(stop, first + 1 + is_prefixed) if n in runs), None)


def _run_before(passage: Passage, first: int, ends: dict[int, list[int]]) -> list[int] | None:
    """Finds the number in "4471 is my account number"."""
    for stop in range(first, max(first - 4, 0), -1):
        if stop in ends:
            is_stated = not COPULAS.isdisjoint(passage.words[stop:first]) or not passage.words[first + 2]
            return ends[stop] if is_stated and not passage.is_reference(ends[stop][0]) else None
        if passage.words[stop - 1] not in LINKS:
            break
    return None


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
    is_mixed = 0 < digits < len(value) > fewest_digits + 1
    if not (digits >= fewest_digits or is_mixed) or len(value) > LONGEST or MASK in passage.folded[passage.start(first) : passage.end(stop - 1)]:
        return None
    return passage.finding(first, stop, "account", "digits" if value.isdigit() else "words", value)
