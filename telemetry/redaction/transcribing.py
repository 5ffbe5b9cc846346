"""Writes out a text with its spoken or spaced codes as they would be typed: "e m p, five five" becomes "EMP55"."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from telemetry.redaction.numerals import Numeral
from telemetry.redaction.passage import UNSPELLED, Passage
from telemetry.redaction.vocabulary.english import is_english
from telemetry.redaction.vocabulary.everyday import EVERYDAY
from telemetry.redaction.vocabulary.numbers import FILLERS
from telemetry.redaction.vocabulary.spelling import AT, LETTERS

WITHIN_CODE = re.compile(r"[ ,./_()-]{0,3}")
FIGURE = re.compile(r"[0-9]+(?:[-/.,:][0-9]+)+")
SKIPPED = (UNSPELLED - AT) | {"slash", "space"}
_LETTER = "|".join(sorted(LETTERS))
SPELLING = re.compile(rf"(?:^|[ ,.:(-])(?:{_LETTER})(?:[ ,.-]{{1,3}}(?:{_LETTER})(?:$|[ ,.?!-])| (?:as|for|wie|de) )")
# Recognisers write a few spelled letters as one word of up to this length.
LONGEST_CHUNK = 4


class Atom(NamedTuple):
    """The words from `first` to `stop`, as typed. A figure is a quantity, an amount, a date or a time."""

    typed: str
    first: int
    stop: int
    sort: Literal["word", "digits", "figure", "letters"]
    # This is set if the atom goes on the code that the one before it is part of.
    is_joined: bool = False
    # This is set if nothing, not even a pause, parts these digits from those before them.
    is_mid_number: bool = False


class Transcription:
    """`text` is the passage with its codes closed up, in which atom `n` starts at `starts[n]`."""

    def __init__(self, passage: Passage, atoms: list[Atom]) -> None:
        self.passage, self.atoms = passage, atoms
        parts, done = [], 0
        for atom in atoms:
            gap = passage.text[done : passage.start(atom.first)]
            is_closed_up = atom.is_joined or (atom.sort != "word" and passage.words[atom.first - 1] in FILLERS)
            parts += [" " * (not atom.is_joined) if is_closed_up else gap, atom.typed]
            done = passage.end(atom.stop - 1)
        self.text = "".join(parts) + passage.text[done:]
        self.starts = list(accumulate(map(len, parts)))[::2]

    def atoms_in(self, start: int, end: int) -> range:
        """Gives the indexes of the atoms in this range of `text`, or none if the range cuts through an atom."""
        first, last = bisect_right(self.starts, start - 1), bisect_right(self.starts, end - 1) - 1
        cuts_start = first > 0 and self.starts[first - 1] + len(self.atoms[first - 1].typed) > start
        cuts_end = last >= 0 and self.starts[last] + len(self.atoms[last].typed) > end
        return range(0) if cuts_start or cuts_end else range(first, last + 1)

    def is_whole_number(self, indexes: range) -> bool:
        """Says whether these atoms neither start nor end in the middle of a number, and hold no figure."""
        edges = (self.atoms[n] for n in (indexes.start, indexes.stop) if n < len(self.atoms))
        return not any(atom.is_mid_number for atom in edges) and all(self.atoms[n].sort != "figure" for n in indexes)

    def number_end(self, end: int) -> int:
        """Moves an end in `text` that falls in the middle of a number to the end of that number."""
        last = bisect_right(self.starts, end - 1) - 1
        if last < 0 or self.atoms[last].sort != "digits":
            return end
        while last + 1 < len(self.atoms) and self.atoms[last + 1].is_mid_number:
            last += 1
        return max(end, self.starts[last] + len(self.atoms[last].typed))

    def span(self, indexes: range) -> tuple[int, int]:
        """Gives the range of these atoms in the passage."""
        return self.passage.start(self.atoms[indexes[0]].first), self.passage.end(self.atoms[indexes[-1]].stop - 1)


def may_hold_code(folded: str, signs: frozenset[str]) -> bool:
    return "numeral" in signs or SPELLING.search(folded) is not None


def transcriptions(passage: Passage) -> list[Transcription]:
    """Gives the passage with its numbers typed, and then with its letters too, since "hotel" may be only a word."""
    numbers, both = read_atoms(passage, with_letters=False), read_atoms(passage, with_letters=True)
    has_code = any(atom.is_joined and "letters" in (atom.sort, both[n - 1].sort) for n, atom in enumerate(both))
    return [Transcription(passage, atoms) for atoms in ([numbers, both] if has_code else [numbers])]


def read_atoms(passage: Passage, with_letters: bool) -> list[Atom]:
    numerals = {numeral.first: numeral for numeral in passage.numerals}
    atoms: list[Atom] = []
    index = 0
    while index < passage.count:
        if numeral := numerals.get(index):
            new = list(_pieces(passage, numeral))
        else:
            new = [(with_letters and _letters(passage, index, index + 1 in numerals)) or _word(passage, index)]
        if new[0].sort != "word":
            new[0] = _joined(passage, atoms, new[0])
        atoms += new
        index = new[-1].stop
    return atoms


def _pieces(passage: Passage, numeral: Numeral) -> Iterator[Atom]:
    stop = numeral.first
    for piece in numeral.pieces:
        is_joined = piece.first > numeral.first
        is_mid_number = is_joined and piece.first == stop and "," not in passage.gaps[piece.first]
        sort: Literal["figure", "digits"] = "figure" if numeral.is_quantity else "digits"
        yield Atom(piece.digits, piece.first, piece.stop, sort, is_joined, is_mid_number)
        stop = piece.stop


def _word(passage: Passage, index: int) -> Atom:
    if FIGURE.fullmatch(word := passage.words[index]):
        return Atom(re.sub(r"\D", "", word), index, index + 1, "figure")
    return Atom(passage.text[passage.start(index) : passage.end(index)], index, index + 1, "word")


def _letters(passage: Passage, index: int, is_before_number: bool) -> Atom | None:
    word, after = passage.words[index : index + 2]
    if word == "i" and after in EVERYDAY and after not in LETTERS and after != "as" and not is_before_number:
        return None
    if letter := passage.letter_at(index):
        return Atom(letter[0].upper(), index, letter[1], "letters")
    if not (word.isascii() and word.isalnum()):
        return None
    is_upper = passage.text[passage.start(index) : passage.end(index)].isupper()
    is_word = word in EVERYDAY or word in SKIPPED or is_english(word)
    is_chunk = len(word) <= LONGEST_CHUNK and (is_upper or not is_word)
    return Atom(word.upper(), index, index + 1, "letters") if is_chunk or not word.isalpha() else None


def _joined(passage: Passage, atoms: list[Atom], atom: Atom) -> Atom:
    """Joins the atom to the code before it, if there is one, and drops from `atoms` the fillers and signs between."""
    kept = len(atoms)
    while kept and atoms[kept - 1].sort == "word" and passage.words[atoms[kept - 1].first] in SKIPPED:
        kept -= 1
    before = atoms[kept - 1] if kept else None
    gaps = passage.gaps[before.stop : atom.first + 1] if before else []
    if before is None or not all(map(WITHIN_CODE.fullmatch, gaps)):
        return atom
    if before.sort == "word":
        if FILLERS.issuperset(passage.words[before.stop : atom.first]):
            del atoms[kept:]
        return atom
    if "letters" not in (before.sort, atom.sort) and gaps not in ([" "], ["-"]):
        return atom
    del atoms[kept:]
    return atom._replace(is_joined=True)
