"""Tells real ids, times and measurements from the cards that can stand in their place."""

import re
from collections.abc import Iterator
from decimal import Decimal
from string import ascii_lowercase
from typing import Any

from telemetry.redaction.checks import is_major_card
from telemetry.redaction.finding import Finding, found

# Every major card lies between these. No real Unix time is a card: in seconds, milliseconds and nanoseconds it has the
# wrong length, and in microseconds it starts with 1, 20 or 21 until 2039.
LEAST_CARD, GREATEST_CARD = 34 * 10**13, 66 * 10**14
CARD_SHAPE = r"-?[2-6]\d{14,15}(?:\.0+)?|[2-6]\d{3}(?:\.\d{4}){3}"
NO_CARD = rf"(?!(?:{CARD_SHAPE})\Z)"
# Under a key of one of these sorts, a value that matches is what the key says and needs no search. Nothing with the
# shape of a card matches.
WELL_FORMED = {
    "trace": re.compile(
        r"[0-9a-fA-F]{16,32}+(?<![2-6][0-9]{15})|(?![a-fA-F]+[2-6][0-9]{15}\Z)[0-9a-fA-F]{17,32}"
    ).fullmatch,
    "version": re.compile(NO_CARD + r"v?\d{1,4}(?:\.\d{1,5}){0,3}(?:[-+]?[a-z]+\d*)?").fullmatch,
    "measure": re.compile(NO_CARD + r"(?:-?\d+(?:\.\d+)?|\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-][\d:]+)?)").fullmatch,
}
NANOSECONDS = re.compile(r"(?:^|[_-])(?i:ns|nanos?)$|[a-z](?:Ns|Nanos?)$")
PRINTED_NUMBER = re.compile(
    r"""[2-6](?<![\w.].)
    (?:\d{14,15}(?:\.0{1,20}|[ln]) | \.\d{9,24}e\+?0?1[45] | (?:\d\d|,\d{3})(?:,\d{3}){4}(?:\.0+)?)(?!\w|\.\d)""",
    re.ASCII | re.VERBOSE,
)
# These are a card's digits with letters before them, or with letters after them that are not hex.
AGAINST_LETTERS = re.compile(
    r"""[2-6](?:
        (?<=[a-z].)\d{3}(?P<gap>[ -])(?:\d{4}(?P=gap)\d{4}(?P=gap)\d{4}|\d{6}(?P=gap)\d{5})(?![a-z\d]|-[a-f\d])
      | (?<=[a-z].)\d{14,15}(?![a-z\d])
      | (?<![\d.].)\d{14,15}(?=[a-f]*+[g-z][a-z]*+(?!\d))
    )""",
    re.ASCII | re.VERBOSE,
)
LONGEST_PREFIX = 64
WHOLE_NUMBER = re.compile(r"\d{1,40}\.0+|\d(?:\.\d{1,40})?[eE]\+?\d\d?")
SPAN_IDS = frozenset({"span_id", "parent_id", "parent_span_id"})
SPAN_ID = re.compile("[0-9a-fA-F]{16}")
_card_shaped = re.compile(CARD_SHAPE).fullmatch


def only_looks_like_card(text: str) -> bool:
    return bool(_card_shaped(text)) and not is_major_card(whole_digits(text.lstrip("-")) or text.replace(".", ""))


def counts_nanoseconds(path: tuple[str, ...]) -> bool:
    """In nanoseconds a card's number is 4 to 76 days, which a real clock or duration can read. A tag is neither."""
    return bool(path and NANOSECONDS.search(path[-1])) and "tag" not in path and "tags" not in path


def is_own_span_id(key: str, fields: dict[str, Any], path: tuple[str, ...]) -> bool:
    """About one random span id in 60,000 is a valid card, so the ids that tie an event into its trace are trusted."""
    if key not in SPAN_IDS or path not in ((), ("links",)) or not SPAN_ID.fullmatch(fields[key]):
        return False
    return len(str(fields.get("trace_id"))) >= 32 or str(fields.get("type")).startswith("span")


def whole_digits(number: str) -> str:
    """Gives the digits of a whole number however it is printed, as in `4.2e+3`, or else nothing."""
    if number.isdigit():
        return number
    if WHOLE_NUMBER.fullmatch(number) and (value := Decimal(number)) == int(value):
        return str(int(value))
    return ""


def find_printed_cards(folded: str) -> Iterator[Finding]:
    """Finds a card that a program printed in a way that the detectors do not read as a number."""
    yield from _cards_as_numbers(folded)
    yield from _cards_against_letters(folded)


def _cards_against_letters(folded: str) -> Iterator[Finding]:
    """The card must be all the digits of its word. A random id that is long enough to hold one has others too."""
    for match in AGAINST_LETTERS.finditer(folded):
        before = folded[max(match.start() - LONGEST_PREFIX, 0) : match.start()].rstrip(ascii_lowercase)
        if not before[-1:].isdigit() and is_major_card(digits := re.sub("[ -]", "", match[0])):
            yield found(*match.span(), "card", "digits", digits)


def _cards_as_numbers(folded: str) -> Iterator[Finding]:
    """Finds a card that was taken for a number, and printed with a fraction, an exponent, a suffix or commas."""
    for match in PRINTED_NUMBER.finditer(folded):
        if is_major_card(digits := whole_digits(match[0].replace(",", "").rstrip("ln"))):
            yield found(*match.span(), "card", "digits", digits)
