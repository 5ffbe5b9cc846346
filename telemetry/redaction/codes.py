"""Reads letters and digits that are given one after another, as speech recognition writes them.

A recogniser turns "KT4 7RU" into "Kilo Tango 4 7 Romeo uniform" or "k t for 7 are you", and "Martha" into "m a RT h a".
"""

import re
from collections.abc import Iterator

from telemetry.redaction.folding import MASK, words_of
from telemetry.redaction.numerals import piece_in_context, read_piece
from telemetry.redaction.passage import Passage
from telemetry.redaction.vocabulary.english import is_english
from telemetry.redaction.vocabulary.everyday import EVERYDAY
from telemetry.redaction.vocabulary.numbers import AMBIGUOUS, BRIDGES, FILLERS, MISHEARD, REPEATS, UNITS, VALUES
from telemetry.redaction.vocabulary.spelling import LETTERS

# These words are also what a letter or a digit sounds like, so they count only beside something surer.
SOUNDALIKES = MISHEARD | {"i": "i", "a": "a", "o": "o", "oh": "0", "eye": "i", "be": "b", "see": "c", "sea": "c"}
SOUNDALIKES |= {"are": "r", "you": "u", "why": "y", "tea": "t", "pea": "p", "queue": "q", "ex": "x", "el": "l"}
SEPARATORS = FILLERS | words_of("space dash hyphen slash capital ray")
DELAYS = words_of("sec second moment minute momento segundo instant sekunde minuto")
UNTYPED = (SEPARATORS | BRIDGES) - SOUNDALIKES.keys() - LETTERS.keys()
LONGEST_CHUNK = 3
# A code goes on past this many words that are not surely a part of it.
MOST_DOUBTFUL = 3
MOST_WORDS = 80
JOINING_GAP = re.compile(r"[,.]? |[-./]| - ")


def runs(passage: Passage, allows_misheard: bool = False) -> Iterator[list[int]]:
    """Yields each stretch of characters as the indexes of the words in it that surely are characters."""
    index = 0
    while index < passage.count:
        if run := run_at(passage, index, allows_misheard):
            yield run
        index = (run[-1] if run else index) + 1


def run_at(passage: Passage, first: int, allows_misheard: bool = False) -> list[int]:
    if not is_characters(passage, first):
        return []
    run = [first]
    for index in range(first + 1, min(first + MOST_WORDS, passage.count)):
        if index - run[-1] > 2 * MOST_DOUBTFUL:
            break
        if is_characters(passage, index):
            if not _is_bridged(passage, run[-1] + 1, index, allows_misheard):
                break
            run.append(index)
    return run


def is_characters(passage: Passage, index: int) -> bool:
    word, after = passage.words[index], passage.words[index + 1]
    if word in SOUNDALIKES or not (word.isalnum() or word in VALUES or word in LETTERS):
        return False
    if word in AMBIGUOUS:
        return piece_in_context(passage, index) is not None
    if word in VALUES or not word.isalpha():
        is_count = passage.gaps[index + 1] == " " and (after in UNITS or after in DELAYS)
        return not is_count and not is_pronoun(passage, index) and "$" not in passage.gaps[index]
    if word in LETTERS or (word in REPEATS and (after in LETTERS or after in VALUES or after.isdigit())):
        return True
    is_shouted = passage.text[passage.start(index) : passage.end(index)].isupper() and not passage.text.isupper()
    is_odd = word not in EVERYDAY and (is_shouted or not is_english(word))
    return len(word) <= LONGEST_CHUNK and word.isascii() and is_odd and not passage.cue_at(index)


def is_pronoun(passage: Passage, index: int) -> bool:
    """Says whether the word is the "one" of "that's the one" or "the other one"."""
    before, word, after = (passage.words[index + n] for n in (-1, 0, 1))
    is_picked = before in ("the", "that", "this", "which", "other", "same", "right", "wrong", "new", "old", "have")
    return (
        word == "one"
        and is_picked
        and (passage.gaps[index + 1] != " " or not (after in VALUES or after.isdigit() or after in LETTERS))
    )


def _is_bridged(passage: Passage, first: int, stop: int, allows_misheard: bool) -> bool:
    """Any one word may be a misheard letter, as in "Sierra Polo 9", but several must all be short."""
    if (letter := passage.letter_at(first - 1)) and letter[1] > first:  # "b as in boy"
        first = min(letter[1], stop)
    between = [word for word in passage.words[first:stop] if word not in SEPARATORS and word not in SOUNDALIKES]
    if not allows_misheard:
        is_cut = any(not JOINING_GAP.fullmatch(gap) for gap in passage.gaps[first : stop + 1])
        return not is_cut and (not between or (BRIDGES.issuperset(between) and passage.words[stop] in VALUES))
    is_short = len(between) <= MOST_DOUBTFUL and all(len(word) <= 2 or word[0] == MASK for word in between)
    return (len(between) == 1 or is_short) and not any(map(passage.cue_at, range(first, stop)))


def span_of(passage: Passage, run: list[int]) -> tuple[int, int]:
    """Gives the range of a run's words, with the soundalikes at its edges unless they belong to a sentence."""
    words, first, stop = passage.words, run[0], run[-1] + 1
    if letter := passage.letter_at(run[-1]):
        stop = letter[1]
    while first and words[first - 1] in SOUNDALIKES and passage.gaps[first] in (" ", "-") and first > run[0] - 4:
        first -= 1
    end = stop
    while passage.gaps[end] in (" ", "-") and (words[end] in SOUNDALIKES or words[end] == "ray"):
        end += 1
    is_clause_end = end == passage.count or passage.gaps[end] != " "
    return first, end if is_clause_end else stop


def typed(passage: Passage, first: int, stop: int) -> str:
    """Gives the characters as they would be typed."""
    parts, index = [], first
    while index < stop:
        word, after = passage.words[index], index + 1
        if letter := passage.letter_at(index):
            word, after = letter
            is_zero = passage.words[index] == "o" and passage.words[after] in VALUES
            word = "0" if is_zero else word
        elif piece := read_piece(passage, index):
            word, after = piece.digits, piece.stop
        if word[0] != MASK and word not in UNTYPED:
            parts.append(SOUNDALIKES.get(word, word))
        index = after
    return "".join(parts)


def unmasked(passage: Passage, first: int, stop: int) -> Iterator[tuple[int, int]]:
    """Cuts a range of words around the values in it that have been found already."""
    for index in range(first, stop + 1):
        if index == stop or passage.words[index][0] == MASK:
            if index > first:
                yield first, index
            first = index + 1
