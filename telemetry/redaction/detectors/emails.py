"""Email addresses, typed or said."""

import re
from collections.abc import Iterator

from telemetry.redaction.finding import Finding
from telemetry.redaction.folding import LETTER, MASK
from telemetry.redaction.passage import Passage
from telemetry.redaction.vocabulary.cues import COPULAS
from telemetry.redaction.vocabulary.everyday import CLAUSE_WORDS, EVERYDAY, EVERYDAY_ENDINGS, GRAMMAR
from telemetry.redaction.vocabulary.numbers import DOTS, FILLERS, VALUES
from telemetry.redaction.vocabulary.people import GIVEN_NAMES
from telemetry.redaction.vocabulary.spelling import (
    AS_IN,
    AT,
    AT_TAILS,
    LETTERS,
    MAIL_PROVIDERS,
    SIGNS,
    TOP_LEVEL_DOMAINS,
)

DOMAIN = re.compile(
    rf"(?:@|%40|\\u0040|&#64;|[\[(]at[\])] ?)(?:[\w-]{{1,63}}(?:\.| ?[\[(]dot[\])] ?)){{1,8}}([{LETTER}]{{2,24}})"
)
# This is matched backwards from the @, so that a long word with no @ is never searched.
MAILBOX = re.compile(rf"(?:[\w{LETTER}.+'%-]|(?<=\w)b2%)*[\w{LETTER}]")
NOT_DOMAINS = frozenset({"png", "jpg", "jpeg", "svg", "webp", "gif", "js", "css", "json"})
NAMING = frozenset({"number", "numbers", "letter", "digit", "digits", "lowercase", "word"})
DIALLED = re.compile(r"(?:sips?|tel): *\+?\d{7,15}$")
WITHIN_DOMAIN = re.compile(r"[ ,.-]{0,2}")
HANDING_OVER = frozenset({"", "to", "use", "try", "yes", "yeah", "sure", "okay", "so", "just", "cc"})
LONGEST_MAILBOX = 128
MOST_MAILBOX_WORDS = 60
MOST_DOMAIN_WORDS = 16


def find_typed(passage: Passage) -> Iterator[Finding]:
    folded = passage.folded
    for domain in DOMAIN.finditer(folded):
        at = domain.start()
        before = folded[max(at - LONGEST_MAILBOX, 0) : at].replace("  +", "%2b")
        trimmed = before.removesuffix(" ") if folded[at] in "[(" else before
        is_other = domain[1] in NOT_DOMAINS or DIALLED.search(before[-24:])
        if not is_other and (mailbox := MAILBOX.match(trimmed[::-1])):
            yield Finding(at - len(before) + len(trimmed) - mailbox.end(), domain.end(), "email")


def find_spoken(passage: Passage) -> Iterator[Finding]:
    for at in [index for index, word in enumerate(passage.words) if word in AT]:
        stop = domain_stop(passage, at)
        if stop is None or DIALLED.search(passage.folded, max(passage.start(at) - 24, 0), passage.start(at)):
            continue
        is_personal = not MAIL_PROVIDERS.isdisjoint(passage.words[at:stop]) or passage.words[at] != "at"
        first = _mailbox_start(passage, at)
        if first < at and (is_personal or _is_mailbox(passage, first, at)):
            yield Finding(passage.start(first), passage.end(stop - 1), "email")


def domain_stop(passage: Passage, at: int) -> int | None:
    """Gives the index after a domain such as "example dot co dot uk", or after a mail provider's bare name."""
    words, stop = passage.words, None
    index = first = passage.skip(at + 1, AT_TAILS, FILLERS)
    while index < min(first + MOST_DOMAIN_WORDS, passage.count):
        word, follows_dot = words[index], words[index - 1] in DOTS or passage.gaps[index] == "."
        if not WITHIN_DOMAIN.fullmatch(passage.gaps[index]) or (
            words[index - 1] in ("point", "period") and word in GRAMMAR
        ):
            break
        is_spelled = follows_dot and len(word) == 1 and word in LETTERS
        letters, after = passage.spelling_at(index) if is_spelled else (word, index + 1)
        is_domain = letters in TOP_LEVEL_DOMAINS or (len(letters) == 2 and letters.isalpha() and word not in EVERYDAY)
        if (follows_dot and is_domain and index > first) or (word in MAIL_PROVIDERS and stop is None):
            stop = after
        elif (
            (stop is not None and not (word in DOTS or word in FILLERS or follows_dot or word == "mail"))
            or word[0] == MASK
            or word == "@"
            or _ends_domain(passage, index)
        ):
            break
        index = after
    return stop


def _ends_domain(passage: Passage, index: int) -> bool:
    word, is_label = passage.words[index], passage.words[index + 1] in DOTS or passage.gaps[index + 1] == "."
    is_label = is_label or (word in ("and", "of", "for") and passage.words[index + 2] in DOTS)
    return word in CLAUSE_WORDS and len(word) > 1 and word != "my" and not is_label


def _mailbox_start(passage: Passage, at: int) -> int:
    words, first, plain_words = passage.words, at, 0
    index = at - 1
    while index >= max(at - MOST_MAILBOX_WORDS, 0) and words[index][0] != MASK:
        word = words[index]
        if (letter := _example_letter(passage, index)) is not None:
            index = letter
        elif (word in NAMING and first < at) or (
            word == "the" and (words[index + 1] in NAMING or words[index - 1] in GIVEN_NAMES)
        ):
            index -= 1
            continue
        elif word not in FILLERS and word not in SIGNS and word not in VALUES and len(word) > 1:
            is_joined = words[index - 1] in SIGNS or passage.gaps[index] in (".", "_", "-", "+")
            is_joined = is_joined or words[index + 1] in SIGNS or passage.gaps[index + 1] in (".", "_", "-", "+")
            is_everyday = word in (GRAMMAR if first == at else EVERYDAY) and word not in GIVEN_NAMES
            plain_words += not is_joined
            if not is_joined and (is_everyday or plain_words > 3 or _ends_cue(passage, index)):
                break
        first = first if word in FILLERS else index
        if passage.opens_sentence(index) or ":" in passage.gaps[index]:
            break
        index -= 1
    return first


def _ends_cue(passage: Passage, index: int) -> bool:
    return any(cue.stop == index + 1 and cue.kind == "email" for cue, _ in passage.cues_before(index + 1))


def _example_letter(passage: Passage, example: int) -> int | None:
    """Finds where "b as in boy" starts, given the index of its last word."""
    for letter in (example - 3, example - 2):
        is_letter = letter >= 0 and passage.words[letter] == passage.words[example][0]
        if is_letter and tuple(passage.words[letter + 1 : example]) in AS_IN:
            return letter
    return None


def _is_mailbox(passage: Passage, first: int, at: int) -> bool:
    """Tells "it's nina at example dot com" from "available at example dot com"."""
    words = passage.words[first:at]
    is_built = any(word in SIGNS or word in GIVEN_NAMES or not word.isalpha() for word in words)
    is_spelled = sum(len(word) == 1 and word not in "ai" for word in words) > 0
    is_built = is_built or is_spelled or "." in passage.gaps[first + 1 : at]
    is_announced = any(cue.kind == "email" for cue, _ in passage.cues_before(first))
    is_rare = words[-1] not in EVERYDAY and not words[-1].endswith(EVERYDAY_ENDINGS)
    before = passage.words[first - 1]
    return is_built or is_announced or (is_rare and (before in COPULAS or before in FILLERS or before in HANDING_OVER))
