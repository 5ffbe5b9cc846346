"""Whether a word such as "order" or "member" outweighs the layout of the phone number that follows it."""

import re

from telemetry.redaction.detectors import accounts
from telemetry.redaction.passage import Passage
from telemetry.redaction.vocabulary.accounts import OWNERS
from telemetry.redaction.vocabulary.cues import ABBREVIATIONS, MEASURES, POSSESSIVES
from telemetry.redaction.vocabulary.numbers import FILLERS
from telemetry.redaction.words import Cue

PAUSE = re.compile(r"[,.;!?]")


def outweighs_layout(passage: Passage, cue: Cue, index: int) -> bool:
    """Says whether the reference cue plainly labels the number that starts at the word `index`."""
    word = passage.words[cue.first]
    if word in MEASURES or _has_area_code(passage, index):
        return False
    if word in OWNERS:  # The number is personal either way, so it is passed over only if it will go as an account.
        return accounts.is_labelled(passage, cue.first, index)
    return not _ends_clause(passage, cue)


def _has_area_code(passage: Passage, index: int) -> bool:
    """No reference has its first group in brackets, with or without a country code before it."""
    first = index + (passage.words[index] == "1")
    return passage.gaps[first].endswith("(") and passage.gaps[first + 1].startswith(")")


def _ends_clause(passage: Passage, cue: Cue) -> bool:
    """In "it's about my claim, 415-555-0132" and "about my claim my number is ...", the claim labels nothing."""
    word, after = passage.words[cue.stop - 1 : cue.stop + 1]
    is_paused = PAUSE.search(passage.gaps[cue.stop]) and word not in ABBREVIATIONS and after not in FILLERS
    return bool(is_paused) or after in POSSESSIVES
