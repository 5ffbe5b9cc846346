"""What a detector is given: a text, with its words and numerals worked out when first needed."""

from collections.abc import Iterator
from functools import cached_property

from telemetry.redaction.numerals import Numeral, read_numerals, read_piece
from telemetry.redaction.vocabulary.numbers import AMBIGUOUS, FILLERS, REPEATS
from telemetry.redaction.vocabulary.spelling import AS_IN, AT, LETTERS, SIGNS
from telemetry.redaction.words import Words

UNSPELLED = FILLERS | SIGNS | AT | {"capital", "uppercase", "lowercase"}


class Passage(Words):
    @cached_property
    def numerals(self) -> list[Numeral]:
        return read_numerals(self)

    def letter_at(self, index: int) -> tuple[str, int] | None:
        """Gives the letter spelled at `index` ("b", "bravo", "b as in boy", "double l") and the index after it."""
        words = self.words
        if words[index] in REPEATS and len(words[index + 1]) == 1 and words[index + 1] in LETTERS:
            return words[index + 1] * REPEATS[words[index]], index + 2
        if (letter := LETTERS.get(words[index])) is None:
            return None
        for length in (2, 1):
            example = index + 1 + length
            if tuple(words[index + 1 : example]) in AS_IN and words[example].startswith(letter):
                return letter, example + 1
        return letter, index + 1

    def spelling_at(self, index: int) -> tuple[str, int]:
        """Gives the letters spelled from `index` on, and the index after the last."""
        letters, stop = list[str](), index
        while letter := self.letter_at(self.skip(stop, FILLERS, most=2) if letters else stop):
            letters.append(letter[0])
            stop = letter[1]
        return "".join(letters), stop

    def atoms(self, first: int, stop: int) -> Iterator[tuple[str, int, int]]:
        """Yields words as they would be typed, each with its range: digits for numbers, and no fillers or signs."""
        index = first
        while index < stop:
            word, after = self.words[index], index + 1
            if (word not in AMBIGUOUS or word == "oh") and (piece := read_piece(self, index)):
                word, after = piece.digits, piece.stop
            elif (len(word) == 1 or word in REPEATS) and (letter := self.letter_at(index)):
                word, after = letter
            if word not in UNSPELLED:
                yield word, index, after
            index = after

    def typed(self, first: int, stop: int) -> str:
        return " ".join(atom for atom, _, _ in self.atoms(first, stop))
