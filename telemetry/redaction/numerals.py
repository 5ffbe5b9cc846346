"""Reads numbers as people say and type them: "double five", "quatre-vingt-douze", "4242 four two, uh, six"."""

import re
from typing import NamedTuple

from telemetry.redaction.vocabulary.everyday import GRAMMAR
from telemetry.redaction.vocabulary.numbers import (
    AMBIGUOUS,
    AND,
    BRIDGES,
    BY_LANGUAGE,
    DOTS,
    FILLERS,
    MISHEARD,
    REPEATS,
    TIMES,
    UNITS,
    VALUES,
)
from telemetry.redaction.words import Words

SEPARATOR = re.compile(r"[ \t,.\-()/]{1,5}")
WITHIN_CELL = ("-", ".", "/")
OPENERS = VALUES.keys() | REPEATS.keys()
MOST_BRIDGE_WORDS = 3
MOST_ANSWER_GROUPS = 4
CURRENCY_SIGNS = tuple("$€£₹¥")


class Piece(NamedTuple):
    """One number as said: "forty two", "double five" or "4111"."""

    first: int
    stop: int
    digits: str


class Numeral(NamedTuple):
    """Pieces said one after another. A quantity has a unit or a currency."""

    first: int
    stop: int
    digits: str
    pieces: list[Piece]
    is_quantity: bool = False


def join(pieces: list[Piece], is_quantity: bool = False) -> Numeral:
    return Numeral(pieces[0].first, pieces[-1].stop, "".join(piece.digits for piece in pieces), pieces, is_quantity)


def read_numerals(text: Words) -> list[Numeral]:
    numerals: list[Numeral] = []
    stop = 0
    for index in [index for index, word in enumerate(text.words) if word in OPENERS or word.isdecimal()]:
        if index >= stop and (piece := piece_in_context(text, index)):
            pieces = [piece]
            while following := _next_piece(text, pieces):
                pieces.append(following)
            numerals += _split_off_quantity(text, pieces)
            stop = pieces[-1].stop
    return numerals


def groups(text: Words, numeral: Numeral) -> list[Numeral]:
    """Cuts the numeral into groups wherever the speaker paused."""
    cut: list[list[Piece]] = []
    for piece in numeral.pieces:
        if not cut or _pauses(text, cut[-1][-1], piece):
            cut.append([])
        cut[-1].append(piece)
    return [join(pieces) for pieces in cut]


def read_piece(text: Words, index: int) -> Piece | None:
    word, following = text.words[index], text.words[index + 1]
    if word.isdecimal():
        return Piece(index, index + 1, word)
    if word in REPEATS and (following in VALUES or following.isdecimal()):
        repeated = str(VALUES.get(following, following))
        return Piece(index, index + 2, repeated[0] * REPEATS[word] + repeated[1:])
    if word not in VALUES:
        return None
    if following in TIMES and 1 < VALUES[word] < 5 and VALUES.get(text.words[index + 2], 10) < 10:
        return Piece(index, index + 3, str(VALUES[text.words[index + 2]]) * VALUES[word])
    return _read_compound(text, index)


def _read_compound(text: Words, first: int) -> Piece:
    words = text.words
    thousands, value, room, stop = 0, VALUES[words[first]], _room_after(words[first]), first + 1
    if value == 1000:
        thousands, value = 1000, 0
    while True:
        index = stop + (words[stop] in AND)
        word = words[index]
        if (addend := VALUES.get(word)) is None or text.gaps[index] not in (" ", "-") or "," in text.gaps[stop]:
            break
        if word in AMBIGUOUS and not _same_language(word, words[stop - 1]):
            break
        if addend == 1000 and value and not thousands:
            thousands, value, room = value * 1000, 0, 1000
        elif addend == 100 and 0 < value < 100:
            value, room = value * 100, 100
        elif word in ("vingt", "vingts") and words[index - 1] == "quatre":
            value, room = value + 76, 20
        elif 0 < addend < room and not _starts_next_piece(text, index, room):
            value, room = value + addend, _room_after(word)
        else:
            break
        stop = index + 1
    return Piece(first, stop, str(thousands + value))


def _room_after(word: str) -> int:
    """Gives the bound below which a following number is added to this word, as "two" is to "forty"."""
    value = VALUES[word]
    if value and value % 100 == 0:
        return 1000 if value % 1000 == 0 else 100
    if word == "soixante":
        return 20
    has_units = word == "dix" or (value >= 20 and value % 10 == 0)
    return 10 if has_units and word not in BY_LANGUAGE["de"] and word not in BY_LANGUAGE["hi"] else 0


def _starts_next_piece(text: Words, index: int, room: int) -> bool:
    before, word, after = text.words[index - 1 : index + 2]
    if word == "quatre" and after in ("vingt", "vingts"):
        return room < 100
    if before == "dix":
        return VALUES[word] < 7
    # "Eight hundred five five five" is 800 555.
    return room == 100 and before == "hundred" and VALUES[word] < 10 and after in VALUES and text.gaps[index + 1] == " "


def _same_language(word: str, other: str) -> bool:
    return any(word in language and other in language for language in BY_LANGUAGE.values())


def piece_in_context(text: Words, index: int) -> Piece | None:
    word = text.words[index]
    if word in AMBIGUOUS:
        before, after = text.words[index - 1], text.words[text.skip(index + 1, FILLERS, most=2)]
        if before in AND:
            before = ""
        is_zero = word in ("o", "oh") and any(n.isdecimal() or n in OPENERS for n in (before, after))
        is_zero = is_zero or (word in ("oh", "null") and before in DOTS and after in DOTS)
        if not (is_zero or after in REPEATS or _same_language(word, before) or _same_language(word, after)):
            return None
    return read_piece(text, index)


def _next_piece(text: Words, pieces: list[Piece]) -> Piece | None:
    last = pieces[-1]
    for index in range(last.stop, last.stop + MOST_BRIDGE_WORDS + 1):
        word, gap = text.words[index], text.gaps[index]
        if gap != " " and not SEPARATOR.fullmatch(gap):
            return None
        if piece := piece_in_context(text, index):
            is_typed = word.isdecimal() and text.words[last.first].isdecimal()
            is_new = is_typed and (". " in gap or index > last.stop) and _differ_in_style(last, piece)
            return None if is_new or (is_typed and _starts_cell(text, pieces, piece)) else piece
        if word in MISHEARD and index == last.stop and _among_digit_words(text, index):
            return Piece(index, index + 1, MISHEARD[word])
        if word not in BRIDGES:
            return None
    return None


def _starts_cell(text: Words, pieces: list[Piece], piece: Piece) -> bool:
    """Bare commas part the values of a table's row. They join only short groups, as in 4111,1111,1111,1111.

    Digits that follow a space are in a sentence, and a few groups alone are an answer. Neither is a row.
    """
    lead = text.gaps[pieces[0].first]
    if text.count <= MOST_ANSWER_GROUPS or (" " in lead and "\n" not in lead):
        return False
    gap, gap_before = text.gaps[piece.first], text.gaps[pieces[-1].first] if len(pieces) > 1 else ""
    if gap == ",":
        return gap_before in WITHIN_CELL or len(piece.digits) > 4 or len(pieces[-1].digits) > 4
    return gap_before == "," and gap in WITHIN_CELL


def _differ_in_style(last: Piece, piece: Piece) -> bool:
    return max(len(last.digits), len(piece.digits)) > 6 or abs(len(last.digits) - len(piece.digits)) > 1


def _among_digit_words(text: Words, index: int) -> bool:
    before2, before, _, after, after2 = (VALUES.get(text.words[index + n], 10) < 10 for n in range(-2, 3))
    return before and after and (after2 or (before2 and text.words[index + 2] in MISHEARD.keys() | {""}))


def _pauses(text: Words, before: Piece, piece: Piece) -> bool:
    is_typed_group = len(piece.digits) > 1 and text.words[piece.first].isdecimal()
    return piece.first > before.stop or text.gaps[piece.first] != " " or is_typed_group


def _split_off_quantity(text: Words, pieces: list[Piece]) -> list[Numeral]:
    """In "oh one five two, two tickets" the last number belongs to what follows it."""
    last = pieces[-1]
    following, gap = text.words[last.stop], text.gaps[last.stop]
    is_price = text.gaps[pieces[0].first].rstrip().endswith(CURRENCY_SIGNS)
    has_unit = (gap == " " and following in UNITS) or gap.lstrip().startswith(("%", "€"))
    if len(pieces) == 1 or (has_unit and len(pieces) == 2 and len(pieces[0].digits) < 3):
        return [join(pieces, is_price or has_unit)]
    if is_price:
        return [join(pieces[:1], True), join(pieces[1:])]
    stands_apart = last.first > pieces[-2].stop or "," in text.gaps[last.first]
    is_listed = len(pieces) > 2 and "," in text.gaps[pieces[-2].first] and last.first == pieces[-2].stop
    counts_something = gap == " " and following.isalpha() and following not in GRAMMAR and not text.cue_at(last.stop)
    if has_unit or (stands_apart and not is_listed and counts_something and len(last.digits) <= 2):
        return [join(pieces[:-1]), join([last], True)]
    return [join(pieces)]
