"""Answers that are given character by character: a postcode, the spelling of a name, or an account number."""

from collections.abc import Iterator

from telemetry.redaction import codes
from telemetry.redaction.detectors import accounts
from telemetry.redaction.detectors.digits import TIME_WORDS
from telemetry.redaction.detectors.names import is_unlisted
from telemetry.redaction.finding import Finding, Form
from telemetry.redaction.folding import MASK, words_of
from telemetry.redaction.passage import Passage
from telemetry.redaction.vocabulary.english import is_english
from telemetry.redaction.vocabulary.everyday import EVERYDAY, GRAMMAR
from telemetry.redaction.vocabulary.numbers import FILLERS, MONTHS, VALUES
from telemetry.redaction.vocabulary.proper_nouns import is_family_name, is_given_name

POSTCODE_LENGTHS = range(4, 17)
FEWEST_SPELLED = 3
SHORTEST_LETTERED_ID = 6
# A caller says these around an answer, and no recogniser hears them in a letter.
REMARKS = FILLERS | words_of("""yes yeah yep sure okay ok so it 's is that my the please thanks thank sorry spelled
    spelt sí es oui c'est ja ist ji hai""")


def postcode(passage: Passage) -> Iterator[Finding]:
    """A postcode with letters in it. A recogniser may have written its digits as words or letters too."""
    for run in codes.runs(passage, allows_misheard=True):
        first, stop = codes.span_of(passage, run)
        value = codes.typed(passage, first, stop)
        is_enough = len(run) > 2 or (len(run) > 1 and not value.isalpha())
        is_enough = is_enough and not (first > 1 and passage.words[first - 1] in ("the", "near"))  # "near the M25"
        if is_enough and len(value) in POSTCODE_LENGTHS and not value.isdigit() and not passage.is_reference(first):
            yield from _findings(passage, *_widened(passage, first, stop), "address", "words", value)


def name(passage: Passage) -> Iterator[Finding]:
    for run in codes.runs(passage, allows_misheard=True):
        letters = sum(passage.words[index].isalpha() and passage.words[index] not in VALUES for index in run)
        first, stop = _widened(passage, *_with_chunks(passage, *codes.span_of(passage, run)))
        is_enough = letters >= FEWEST_SPELLED or (letters > 1 and stop - first > FEWEST_SPELLED)
        if is_enough and len(run) - letters <= 1 + letters // 6:
            yield from _findings(passage, first, stop, "name", "name", _as_names(codes.typed(passage, first, stop)))


def account(passage: Passage, is_continued: bool) -> Iterator[Finding]:
    last = passage.count - 1
    if passage.skip(0, REMARKS) == last and _is_lettered_id(passage, last):
        yield passage.finding(last, last + 1, "account", "words", passage.words[last])
    for run in codes.runs(passage):
        first, stop = codes.span_of(passage, run)
        is_bare = GRAMMAR.issuperset(passage.words[:first] + passage.words[stop : passage.count])
        fewest = 1 if is_bare and is_continued else 2 if is_bare else accounts.FEWEST_DIGITS
        if not _is_other_number(passage, first) and (finding := accounts.number_in(passage, run, fewest)):
            yield finding


def _is_lettered_id(passage: Passage, index: int) -> bool:
    word = passage.words[index]
    is_shouted = passage.text[passage.start(index) : passage.end(index)].isupper()
    return is_shouted and word.isalpha() and len(word) >= SHORTEST_LETTERED_ID and is_unlisted(word)


def _is_other_number(passage: Passage, first: int) -> bool:
    """The caller may answer with something else, as in "I only have the order number, 4471" or "I joined in 2019"."""
    cues = [
        passage.words[cue.first] for cue, adjacent in passage.cues_before(first) if adjacent and cue.kind == "reference"
    ]
    is_own = accounts.OPENERS.issuperset(set(cues) - {"id", "ends", "ending"})
    return not is_own or passage.words[first - 1] in TIME_WORDS or passage.words[first - 1] in MONTHS


def _widened(passage: Passage, first: int, stop: int) -> tuple[int, int]:
    """Where a few words are all that lies beside the characters, they are misheard ones, as in "baby 9 0 2 j z"."""
    opening = passage.skip(0, REMARKS, most=first)
    if _are_misheard(passage, opening, first) and "," not in passage.gaps[first]:
        first = opening
    closing = next((index for index in range(stop, passage.count) if passage.words[index] in REMARKS), passage.count)
    if _are_misheard(passage, stop, closing) and passage.gaps[stop] in (" ", "-"):
        is_last = REMARKS.issuperset(passage.words[closing : passage.count])
        stop = closing if is_last else stop
    return first, stop


def _are_misheard(passage: Passage, first: int, stop: int) -> bool:
    long_words = [word for word in passage.words[first:stop] if len(word) > codes.LONGEST_CHUNK]
    is_few = stop - first <= codes.MOST_DOUBTFUL and len(long_words) <= 1 and GRAMMAR.isdisjoint(long_words)
    return is_few and not any(map(passage.cue_at, range(max(first - 1, 0), stop)))


def _with_chunks(passage: Passage, first: int, stop: int) -> tuple[int, int]:
    """Takes in the pieces of a spelling that the recogniser ran together, as in "m a r tha KEANE"."""
    while first and passage.gaps[first] in (" ", "-") and _is_chunk(passage.words[first - 1]):
        first -= 1
    while stop < passage.count and passage.gaps[stop] in (" ", "-") and _is_chunk(passage.words[stop]):
        stop += 1
    return first, stop


def _is_chunk(word: str) -> bool:
    is_name = is_given_name(word) or is_family_name(word) or not is_english(word)
    return (word.isalpha() and word not in EVERYDAY and (is_name or len(word) <= codes.LONGEST_CHUNK)) or word[
        0
    ] == MASK


def _as_names(letters: str) -> str:
    """Parts "marthakeane" into its two names where the lists know both, so that either is recognised alone."""
    cuts = (cut for cut in range(3, len(letters) - 2) if is_given_name(letters[:cut]) and is_family_name(letters[cut:]))
    cut = None if is_given_name(letters) or is_family_name(letters) else max(cuts, default=None)
    return f"{letters[:cut]} {letters[cut:]}" if cut else letters


def _findings(passage: Passage, first: int, stop: int, kind: str, form: Form, value: str) -> Iterator[Finding]:
    return (passage.finding(*part, kind, form, value) for part in codes.unmasked(passage, first, stop))
