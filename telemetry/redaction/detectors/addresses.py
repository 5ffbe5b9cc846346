"""Postal addresses: a numbered street, or whatever with a number in it follows "my address is"."""

import re
from collections.abc import Iterator

from telemetry.redaction import codes
from telemetry.redaction.finding import Finding
from telemetry.redaction.folding import MASK
from telemetry.redaction.numerals import Numeral
from telemetry.redaction.passage import Passage
from telemetry.redaction.vocabulary.cues import LINKS
from telemetry.redaction.vocabulary.english import is_english
from telemetry.redaction.vocabulary.everyday import EVERYDAY, EVERYDAY_ENDINGS, GRAMMAR
from telemetry.redaction.vocabulary.numbers import AMBIGUOUS, BY_LANGUAGE, FILLERS, MONTHS, ORDINALS, UNITS, VALUES
from telemetry.redaction.vocabulary.people import GIVEN_NAMES
from telemetry.redaction.vocabulary.places import (
    AMBIGUOUS_STREETS,
    DWELLINGS,
    GERMAN_STREETS,
    LEADING_STREETS,
    PLACE_JOINERS,
    PLACE_WORDS,
    STATES,
    STREETS,
)

ADDRESS_WORDS = STREETS | AMBIGUOUS_STREETS | LEADING_STREETS | DWELLINGS | PLACE_WORDS
STREET_KINDS = STREETS | AMBIGUOUS_STREETS | LEADING_STREETS
FIRST_WORDS = DWELLINGS - {"code", "number", "no", "pin"}
LAST_WORDS = ADDRESS_WORDS - {"number", "no", "code"}
HOUSE_NUMBER = re.compile(r"\d{1,6}[a-z]?|\d+/\d+")
LETTERED_POSTCODE = re.compile(r"[a-z]{1,2}\d[a-z\d]?\d[a-z]{2}|[a-z]\d[a-z]\d[a-z]\d")
GARBLED_POSTCODE = re.compile(r"[a-z]{1,3}\d[a-z\d]{1,5}")
DESTINATIONS = frozenset({"at", "to", "is", "'s", "on", "from", ""})
ABBREVIATIONS = frozenset({"st", "rd", "ave", "av", "dr", "blvd", "apt", "ste", "str", "no", "avda", "col", "ln", "ct"})
LEAD_INS = LINKS - {"number", "no", "new", "old"} | PLACE_JOINERS | {"to", "dans"}
POSTAL_SIGN = r"[a-z],? [a-z]{2},? [0-9]{5}(?:[^0-9]|$)|[0-9][a-z]? [0-9][a-z][a-z0-9](?:[^a-z0-9]|$)"
POSTAL_SIGN += r"|, [a-z]+ (?:- )?[0-9]{6}|[0-9][a-z]?, [0-9]{4,5} [^0-9]"
PROPER = r"[A-ZÀ-Ý][a-zß-ÿ][\w-]{1,24}"
POSTAL = re.compile(
    rf"""(?<![\w$.:/-])(?:
      \d{{1,6}}[A-Za-z]?,?\s(?:[A-Z#\d][\w'’.-]{{0,24}},?\s){{1,8}}?
        (?: (?:{"|".join(STATES)}),?\ \d{{5}}(?:-\d{{4}})?                 # in America
          | [A-Z]{{1,2}}\d[A-Z\d]?\ \d[A-Z][A-Z\d]                          # in Britain or Canada
          | (?<=[a-z],\ ){PROPER}(?:\ -)?\ [1-8]\d{{5}})                    # in India, or else Europe
    | (?:{PROPER}\ ){{1,3}}\d{{1,3}}[a-z]?,\ (?!(?:19|20)\d\d\ )\d{{4,5}}(?:\ [A-Z]{{2}})?\ (?P<town>{PROPER})
    )\b""",
    re.VERBOSE,
)
INITIALS = {*STATES, "ON", "NW", "SE", "SW"} - {"OK", "HI"}
CODE_SIGNS = re.compile(r"[_=()\[\]{}]")
MOST_WORDS = 32
MOST_STREET_WORDS = 4


def find_streets(passage: Passage) -> Iterator[Finding]:
    words, stop = passage.words, 0
    streets = [index for index, word in enumerate(words) if word in STREET_KINDS or word.endswith(GERMAN_STREETS)]
    numeral_stops = {numeral.stop: numeral for numeral in passage.numerals} if streets else {}
    for index in streets:
        if index < stop:
            continue
        first = _number_first(passage, index, numeral_stops)
        if first is None:
            first = _street_first(passage, index)
        if first is not None:
            first = _with_dwelling(passage, first)
            first -= passage.words[first - 1] == "number"
            stop = max(address_stop(passage, index + 1), index + 1)
            yield address(passage, first, stop)


def find_by_postcode(passage: Passage) -> Iterator[Finding]:
    """Finds a number and proper nouns followed by a postcode, whatever the street is called."""
    for match in POSTAL.finditer(passage.text):
        first, stop = passage.index_at(match.start()), passage.index_at(match.end() - 1) + 1
        is_other = (
            passage.is_reference(first) or passage.is_reference(first + 1) or is_english((match["town"] or "").lower())
        )
        if stop <= passage.count and not is_other and MASK not in passage.folded[match.start() : match.end()]:
            yield address(passage, _with_dwelling(passage, first), stop)


def find_announced(passage: Passage) -> Iterator[Finding]:
    for cue in passage.cues:
        if cue.kind not in ("address", "postcode"):
            continue
        first = passage.skip(cue.stop, LEAD_INS, FILLERS)
        stop = postcode_stop(passage, first) if cue.kind == "postcode" else address_stop(passage, first)
        if passage.words[cue.stop - 1] in ("box", "postfach") and _is_number(passage, first):
            yield address(passage, cue.first, max(address_stop(passage, first), first + 1))
        elif stop > first and (cue.kind == "postcode" or _has_number_and_place(passage, first, stop)):
            yield address(passage, first, stop)


def _has_number_and_place(passage: Passage, first: int, stop: int) -> bool:
    places = [index for index in range(first, stop) if _is_place(passage.words[index])]
    is_named = any(not is_english(passage.words[index]) or passage.is_capitalised(index) for index in places)
    has_place = is_named or len(places) > 1 or not STREET_KINDS.isdisjoint(passage.words[first:stop])
    return stop - first > 1 and has_place and any(_is_number(passage, index) for index in range(first, stop))


def address(passage: Passage, first: int, stop: int) -> Finding:
    return passage.finding(first, stop, "address", "words", passage.typed(first, stop))


def address_stop(passage: Passage, first: int) -> int:
    """Gives the index after the last word that can belong to an address which goes on at `first`."""
    words, stop = passage.words, first
    for index in range(first, min(first + MOST_WORDS, passage.count)):
        word, gap = words[index], passage.gaps[index]
        is_abbreviated = words[index - 1] in ABBREVIATIONS or len(words[index - 1]) == 1
        is_abbreviated = is_abbreviated or words[index - 1].endswith("str")
        if (passage.opens_sentence(index) and not is_abbreviated and gap != "\n") or re.search('["()=]|\n\n', gap):
            break
        is_label = (cue := passage.cue_at(index)) and cue.kind not in ("postcode", "number", "code") and len(word) > 2
        if word[0] == MASK or index - stop > 3 or (is_label and word not in ADDRESS_WORDS):
            break
        if _is_number(passage, index):
            is_vague = words[index - 1] in PLACE_JOINERS and len(word) != 5 and word not in VALUES
            if words[index + 1] in UNITS or words[index + 1] == "am" or is_vague:
                break
            stop = index + 1
        elif word in LAST_WORDS or _is_part(passage, index) or _is_place_here(passage, index):
            stop = index + 1
        elif word == "the" and index == first + 1 and _is_number(passage, first):
            continue
        elif word not in FILLERS and word not in PLACE_JOINERS and word not in DWELLINGS and word not in ("y", "et"):
            break
    return stop


def _is_number(passage: Passage, index: int) -> bool:
    word = passage.words[index]
    if word in AMBIGUOUS:
        return passage.words[index - 1] in VALUES or passage.words[index + 1] in VALUES
    return word in VALUES or HOUSE_NUMBER.fullmatch(word) is not None


def _is_place(word: str) -> bool:
    is_other = word in EVERYDAY or word in MONTHS or word in VALUES or word in PLACE_JOINERS or ":" in word
    return len(word) > 1 and not is_other and not word.endswith(("ed", "ly", "tion")) and not word[0].isdigit()


def _is_place_here(passage: Passage, index: int) -> bool:
    """Where the address has capitals, an English word without one is the rest of the sentence."""
    word = passage.words[index]
    is_prose = passage.is_capitalised(index - 1) or (word.endswith("ing") and passage.words[index - 1] != "in")
    return _is_place(word) and not (is_prose and is_english(word))


def _is_part(passage: Passage, index: int) -> bool:
    """Says whether the word is a flat's letter, part of a postcode, a state such as OR, or in a street's name."""
    word, after = passage.words[index], passage.words[index + 1]
    if len(word) == 1:
        return word not in "aiy" or len(after) < 2 or after in VALUES or passage.gaps[index + 1] != " "
    is_state = len(word) == 2 and ((after.isdigit() and len(after) == 5) or _is_initials(passage, index))
    is_code = len(word) <= 4 and word.isalnum() and not word.isalpha() and not word.endswith(("am", "pm"))
    is_named = word not in GRAMMAR and (after in STREETS or passage.words[index - 1] in LEADING_STREETS)
    is_proper = word not in GRAMMAR and word not in MONTHS and passage.is_capitalised(index)
    return is_state or is_code or is_named or is_proper


def _is_initials(passage: Passage, index: int) -> bool:
    """Says whether the word is a state, province or compass point such as ON or NE, and not an ordinary word."""
    return passage.text[passage.start(index) : passage.end(index)] in INITIALS


def postcode_stop(passage: Passage, first: int) -> int:
    """Gives the index after a British or Canadian postcode, or `first` if none starts there."""
    typed, stop = "", first
    for atom, _, after in passage.atoms(first, min(first + 8, passage.count)):
        typed += atom
        stop = after if LETTERED_POSTCODE.fullmatch(typed) else stop
    if stop == first and (run := codes.run_at(passage, first + (passage.words[first] in codes.SOUNDALIKES))):
        end = codes.span_of(passage, run)[1]
        return end if GARBLED_POSTCODE.fullmatch(codes.typed(passage, first, end)) else first
    return stop


def _number_first(passage: Passage, street: int, numerals: dict[int, Numeral]) -> int | None:
    """Finds where "418 Larkspur Hollow Road" or "12 rue Victor Hugo" starts, given the word for its kind of street."""
    words, kind = passage.words, passage.words[street]
    if kind not in STREET_KINDS:
        return None
    for stop in range(street, max(street - MOST_STREET_WORDS - 1, 0), -1):
        name = [word for word in words[stop:street] if word not in FILLERS]
        is_ordinal = words[stop] in ORDINALS and words[stop - 1] in VALUES and words[stop - 2] in PLACE_WORDS
        if not is_ordinal and (stop in numerals or HOUSE_NUMBER.fullmatch(words[stop - 1])):
            first = numerals[stop].first if stop in numerals else stop - 1
            is_street = _names_street(passage, name, first, street)
            is_other = words[first - 1] not in ("at", "on") and passage.is_reference(first)
            return first if is_street and not is_other else None
        word = words[stop - 1]
        is_sentence = passage.opens_sentence(stop) and len(word) > 1 and word not in ABBREVIATIONS
        is_grammar = (
            word in GRAMMAR and word not in FILLERS and word not in ("'s", "bis", "el", "la", "los", "las", "del")
        )
        is_code = CODE_SIGNS.search(passage.gaps[stop]) is not None
        if is_sentence or is_code or word[0] == MASK or (is_grammar and not _is_initials(passage, stop - 1)):
            return None
    return None


def _names_street(passage: Passage, name: list[str], first: int, street: int) -> bool:
    kind = passage.words[street]
    if not name or name in (["bis"], ["ter"]):
        after = passage.words[passage.skip(street + 1, PLACE_JOINERS)]
        is_named = _is_place(after) or (kind not in AMBIGUOUS_STREETS and after not in GRAMMAR and after != "")
        is_english = kind in ("place", "route") and passage.words[first] in BY_LANGUAGE["en"]
        return kind == "broadway" or (kind in LEADING_STREETS and is_named and not is_english)
    if name[0] in UNITS and name[0] not in ORDINALS:
        return False
    if kind in STREETS:
        return True
    is_proper = passage.is_capitalised(street) and passage.is_capitalised(street - 1)
    is_rare = any(word in GIVEN_NAMES or (_is_place(word) and not word.endswith(EVERYDAY_ENDINGS)) for word in name)
    return kind in AMBIGUOUS_STREETS and (is_proper or (is_rare and passage.words[first - 1] in DESTINATIONS))


def _street_first(passage: Passage, street: int) -> int | None:
    """Finds where "Calle Mayor 12", "Lindenstraße 7" or "Berliner Straße 7" starts."""
    words, kind = passage.words, passage.words[street]
    if kind.endswith(GERMAN_STREETS):
        number = passage.skip(street + 1, FILLERS, frozenset({"nummer", "nr"}))
        if (
            not _is_number(passage, number)
            or words[number + 1] in UNITS
            or passage.gaps[number] not in (" ", ". ", ".")
        ):
            return None
        if kind not in GERMAN_STREETS:
            return street
        return street - 1 if street and _is_place(words[street - 1]) else None
    if kind not in LEADING_STREETS or kind in ("avenue", "boulevard", "place", "route", "cours"):
        return None
    if words[street + 1] == kind or not any(
        word in VALUES or word[:1].isdigit() for word in words[street : street + 10]
    ):
        return None
    stop = address_stop(passage, street + 1)
    return (
        street if any(_is_number(passage, index) for index in range(street + 1, stop)) and stop > street + 2 else None
    )


def _with_dwelling(passage: Passage, first: int) -> int:
    """Takes in the "Flat 3" of "Flat 3, 140 Harrowgate Close"."""
    first -= len(passage.words[first - 1]) == 1 and passage.gaps[first] in ("-", "/")
    first -= passage.words[first - 1] in ("number", "no", "नंबर") and passage.words[first - 2] in DWELLINGS
    first -= 2 * (passage.words[max(first - 2, 0) : first] == ["h", "no"])
    for start in (first - 1, first - 2, first - 3):
        is_numbered = all(
            _is_number(passage, index) or len(passage.words[index]) == 1 for index in range(start + 1, first)
        )
        if start >= 0 and passage.words[start] in FIRST_WORDS and is_numbered:
            return start
    return first
