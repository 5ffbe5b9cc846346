"""Reads letters and digits that are given one after another, as speech recognition writes them.

A recogniser turns "KT4 7RU" into "Kilo Tango 4 7 Romeo uniform" or "k t for 7 are you", and "Martha" into "m a RT h a".
"""

from collections.abc import Iterator

from telemetry.redaction.folding import MASK, words_of
from telemetry.redaction.numerals import read_piece
from telemetry.redaction.passage import Passage
from telemetry.redaction.vocabulary.english import is_english
from telemetry.redaction.vocabulary.everyday import EVERYDAY
from telemetry.redaction.vocabulary.numbers import AMBIGUOUS, FILLERS, MISHEARD, REPEATS, UNITS, VALUES
from telemetry.redaction.vocabulary.spelling import LETTERS

# These words are also what a letter or a digit sounds like, so they count only beside something surer.
SOUNDALIKES = MISHEARD | {"i": "i", "a": "a", "o": "o", "oh": "0", "eye": "i", "be": "b", "see": "c", "sea": "c"}
SOUNDALIKES |= {"are": "r", "you": "u", "why": "y", "tea": "t", "pea": "p", "queue": "q", "ex": "x", "el": "l"}
SEPARATORS = FILLERS | words_of("space dash hyphen slash capital ray")
DELAYS = words_of("sec second moment minute momento segundo instant sekunde minuto")
LONGEST_CHUNK = 3
# A code goes on past this many words that are not surely a part of it.
MOST_DOUBTFUL = 3


def runs(passage: Passage) -> Iterator[list[int]]:
    """Yields each stretch of characters as the indexes of the words in it that surely are characters."""
    run: list[int] = []
    for index in range(passage.count):
        if not is_characters(passage, index):
            continue
        if run and not _is_bridged(passage, run[-1] + 1, index):
            yield run
            run = []
        run.append(index)
    if run:
        yield run


def is_characters(passage: Passage, index: int) -> bool:
    word, after = passage.words[index], passage.words[index + 1]
    if word in SOUNDALIKES or word in AMBIGUOUS or not word.isalnum():
        return False
    if word in VALUES or not word.isalpha():
        is_count = passage.gaps[index + 1] == " " and (after in UNITS or after in DELAYS)
        return not is_count and not is_pronoun(passage, index) and "$" not in passage.gaps[index]
    if word in LETTERS or (word in REPEATS and (after in LETTERS or after in VALUES)):
        return True
    is_shouted = passage.text[passage.start(index) : passage.end(index)].isupper() and not passage.text.isupper()
    is_odd = word not in EVERYDAY and (is_shouted or not is_english(word))
    return len(word) <= LONGEST_CHUNK and word.isascii() and is_odd


def is_pronoun(passage: Passage, index: int) -> bool:
    """Says whether the word is the "one" of "that's the one" or "the other one"."""
    before, word, after = (passage.words[index + n] for n in (-1, 0, 1))
    is_picked = before in ("the", "that", "this", "which", "other", "same", "right", "wrong", "new", "old", "have")
    return word == "one" and is_picked and after not in VALUES and not after.isdigit() and len(after) != 1


def _is_bridged(passage: Passage, first: int, stop: int) -> bool:
    """Any one word may be a misheard letter, as in "Sierra Polo 9", but several must all be short."""
    between = [word for word in passage.words[first:stop] if word not in SEPARATORS and word not in SOUNDALIKES]
    if stop - first > 2 * MOST_DOUBTFUL or any(map(passage.cue_at, range(first, stop))):
        return False
    if len(between) == 1 or passage.letter_at(first - 1) and passage.letter_at(first - 1)[1] == stop:
        return True
    return len(between) <= MOST_DOUBTFUL and all(len(word) <= 2 or word[0] == MASK for word in between)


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
            word = "0" if word == "o" and passage.words[after] in VALUES else word
        elif piece := read_piece(passage, index):
            word, after = piece.digits, piece.stop
        if word not in SEPARATORS and word[0] != MASK:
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
