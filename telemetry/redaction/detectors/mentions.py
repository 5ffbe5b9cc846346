"""People who are only spoken of: "email priya about lunch", "with Dr. Halloran", "a table for Odalys Brandvold".

A frame is the word beside a name that leaves room for a person. The weaker it is, the more the name must prove.
"""

import re
from collections.abc import Iterator

from telemetry.redaction.detectors.names import is_listed_given, is_rare, is_unlisted, name_stop
from telemetry.redaction.finding import Finding
from telemetry.redaction.folding import LETTER
from telemetry.redaction.numerals import CURRENCY_SIGNS
from telemetry.redaction.passage import Passage
from telemetry.redaction.vocabulary.cues import POSSESSIVES
from telemetry.redaction.vocabulary.english import is_english
from telemetry.redaction.vocabulary.everyday import BUSINESSES, EVERYDAY, GRAMMAR
from telemetry.redaction.vocabulary.mentions import (
    BELONGINGS,
    BOOKINGS,
    CURRENCIES,
    DEALINGS,
    DEEDS,
    KIN_TITLES,
    MEDIA,
    MONEY,
    NAMING,
    NOT_BEFORE_PEOPLE,
    PEOPLE,
    PREPOSITIONS,
    PROFESSIONS,
    RELATIONS,
    SPEAKING,
    VENUES,
    VERBS,
)
from telemetry.redaction.vocabulary.numbers import MONTHS, VALUES
from telemetry.redaction.vocabulary.people import GIVEN_NAMES, TITLES
from telemetry.redaction.vocabulary.places import STREETS
from telemetry.redaction.vocabulary.proper_nouns import BRANDS, is_family_name, is_given_name, is_place_name
from telemetry.redaction.vocabulary.spelling import LETTERS

LEADS = PREPOSITIONS | VERBS | NAMING | RELATIONS | PROFESSIONS
WEAK_LEAD = "|".join(sorted(PREPOSITIONS | VERBS))
STRONG_LEAD = (
    rf"(?:{'|'.join(sorted(NAMING | RELATIONS | PROFESSIONS))})[,.]? |dr\."
    rf"|(?:{'|'.join(sorted(PEOPLE))}) (?:is|was|will be|called) |(?:{'|'.join(sorted(SPEAKING | CURRENCIES))}) (?:to|with) "
)
AFTER_WEAK_LEAD = re.compile(rf" (?:{WEAK_LEAD})(?= ([{LETTER}]+))")
TRAIL = rf"(?: ?'s (?:{'|'.join(sorted(BELONGINGS))})| (?:{'|'.join(sorted(DEEDS))})|,? party| is (?:my|your)|let [a-z]+ know|booking|reservation)"
NOT_NAMES = GRAMMAR | BRANDS | TITLES | PROFESSIONS | NOT_BEFORE_PEOPLE | VALUES.keys() - GIVEN_NAMES
NAMED_AFTER = BUSINESSES | STREETS | VENUES
LINKING = frozenset({"is", "was", "will", "be", "called"})
PLACING = frozenset({"at", "in", "the", "near"})
PAYING = frozenset({"to", "of", "send", "pay", ""})
CONTEXT_WORDS = 14


def find_after_weak_lead(passage: Passage) -> Iterator[Finding]:
    """Most sentences have a "to" or a "for", so the text is cut into words only if what follows one can be a name."""
    for match in AFTER_WEAK_LEAD.finditer(f" {passage.folded}"):
        if passage.text[match.start(1) - 1].isupper() or is_given_name(match[1]) or is_family_name(match[1]):
            return find(passage)
    return iter(())


def find(passage: Passage) -> Iterator[Finding]:
    words, stop = passage.words, 0
    for first in [index for index, word in enumerate(words) if _may_open(word)]:
        if first < stop or _is_in_code(passage, first):
            continue
        is_listed_with = (
            stop > 0 and first == stop + 1 and words[stop] in ("and", "or") and _is_plain_given(words[first])
        )
        if is_listed_with or _is_person(passage, first):
            stop = _stop(passage, first)
            yield _finding(passage, first, stop)


def _may_open(word: str) -> bool:
    if word in NOT_NAMES or len(word) < 2:
        return False
    return is_given_name(word) or is_family_name(word) or (not is_english(word) and is_rare(word))


def _is_in_code(passage: Passage, first: int) -> bool:
    """Says whether the word is part of a path or an identifier. A full stop before a capital ends a sentence."""
    gap, after = passage.gaps[first + 1], passage.words[first + 1]
    is_joined = gap in (".", "-", ":") and after != "" and not passage.is_capitalised(first + 1)
    return is_joined or gap.startswith(("_", "/", "=", "(")) or passage.gaps[first].endswith(("_", "/"))


def _finding(passage: Passage, first: int, stop: int) -> Finding:
    """A name that is an English word is not remembered, since a mistake would then cost the run every such word."""
    name = " ".join(word for word in passage.words[first:stop] if word in GIVEN_NAMES or not is_english(word))
    first -= passage.words[first - 1] in KIN_TITLES and passage.gaps[first] == " "
    return passage.finding(first, stop, "name", "introduction", name)


def _stop(passage: Passage, first: int) -> int:
    if _is_proper(passage, first):
        return name_stop(passage, first)
    after = passage.words[first + 1]
    is_surname = is_rare(after) and (is_family_name(after) or is_unlisted(after)) and after not in BELONGINGS
    is_surname = is_surname and (not is_english(after) or _ends_phrase(passage, first + 2))
    return first + 1 + (is_surname and passage.gaps[first + 1] == " ")


def _is_person(passage: Passage, first: int) -> bool:
    words, word = passage.words, passage.words[first]
    if not _is_proper(passage, first) and (word in EVERYDAY or (is_english(word) and word not in GIVEN_NAMES)):
        return words[first - 1] == "dr" and is_family_name(word)
    lead = _lead(passage, first)
    if not (lead or passage.is_capitalised(first) or is_given_name(word)):
        return False
    stop = _stop(passage, first)
    context = frozenset(words[max(first - CONTEXT_WORDS, 0) : stop + CONTEXT_WORDS])
    is_own = lead in RELATIONS and not POSSESSIVES.isdisjoint(words[max(first - 4, 0) : first])
    if not MEDIA.isdisjoint(context) and not is_own and (lead in ("by", "with") or DEALINGS.isdisjoint(context)):
        return False
    if lead in PROFESSIONS and words[first - 1] == lead:
        return _is_titled(passage, first)
    if _is_named_after(passage, first, stop):
        return False
    if lead in PEOPLE or lead in NAMING:
        is_marked = _is_proper(passage, first) or (
            is_own and words[first - 1] == lead and is_english(lead) and _ends_phrase(passage, stop)
        )
        is_odd = is_marked and is_unlisted(word) and (lead in RELATIONS or stop > first + 1)
        is_odd = is_odd or (is_unlisted(word) and stop > first + 1 and is_family_name(words[stop - 1]))
        return (
            (is_given_name(word) and (lead in RELATIONS or word not in EVERYDAY))
            or is_odd
            or (stop > first + 1 and _is_full_name(passage, first, stop))
        )
    is_framed = bool(lead) or _has_trail(passage, stop)
    if stop > first + 1 and _is_proper(passage, first):
        is_booked = lead == "under" or (not BOOKINGS.isdisjoint(context) and lead not in ("to", "from"))
        is_booked = is_booked and (is_framed or (_is_plain_given(word) and words[first - 1] not in PLACING))
        return _is_full_name(passage, first, stop) or (is_booked and _is_likely_name(words[first:stop]))
    if (
        stop > first + 1
        and is_listed_given(word)
        and is_family_name(words[first + 1])
        and not is_english(words[first + 1])
    ):
        return words[first - 1] not in PLACING
    return is_framed and _is_lone_name(passage, first, lead, context)


def _lead(passage: Passage, first: int) -> str:
    """Gives the word before the name that frames it, or an empty string."""
    words, gap = passage.words, passage.gaps[first]
    before = words[first - 1]
    if before in ("dr", "dra", "prof"):
        return before if gap in (" ", ".", ". ") else ""
    if gap != " " and not (gap == ", " and before in RELATIONS):
        return ""
    if before in LINKING:
        subject = words[first - 2 - (words[first - 2] in LINKING)]
        return subject if subject in PEOPLE else ""
    if before == "of" and words[first - 2] == "name":
        return "under"
    return before if before in LEADS else ""


def _has_trail(passage: Passage, stop: int) -> bool:
    after, then = passage.words[stop : stop + 2]
    is_stated = after == "is" and then in ("my", "your") and passage.words[stop + 2] in RELATIONS
    return (after == "'s" and then in BELONGINGS) or after in DEEDS or after == "party" or is_stated


def _ends_phrase(passage: Passage, stop: int) -> bool:
    return passage.gaps[stop] != " " or passage.words[stop] in GRAMMAR


def _is_proper(passage: Passage, index: int) -> bool:
    return passage.is_capitalised(index) and not passage.text[passage.start(index) : passage.end(index)].isupper()


def _is_plain_given(word: str) -> bool:
    return is_given_name(word) and word not in EVERYDAY and (word in GIVEN_NAMES or not is_english(word))


def _is_titled(passage: Passage, first: int) -> bool:
    """ "Dr" also ends a street's name, and "the doctor" may be followed by any word."""
    word = passage.words[first]
    if passage.words[first - 1] == "dr":
        return not (is_place_name(word) and passage.is_capitalised(first - 2) and is_rare(passage.words[first - 2]))
    return _is_proper(passage, first) or is_given_name(word) or is_family_name(word)


def _is_named_after(passage: Passage, first: int, stop: int) -> bool:
    """Says whether the words name a business, a venue or a town, or are the end of a longer proper noun."""
    words = passage.words
    is_continued = passage.gaps[stop] == " " and words[stop] in NAMED_AFTER and words[stop] not in BELONGINGS
    is_continued = is_continued and (passage.is_capitalised(stop) or not passage.is_capitalised(first))
    is_venue = words[stop - 1] in NAMED_AFTER and stop > first + 1
    is_town = is_place_name(" ".join(words[first : first + 2])) or is_place_name(f"{words[first - 1]} {words[first]}")
    is_brand = words[first - 1] in NOT_BEFORE_PEOPLE and words[stop] not in BOOKINGS
    return is_continued or is_venue or is_town or is_brand


def _is_full_name(passage: Passage, first: int, stop: int) -> bool:
    """A listed given name and a surname are a person wherever they stand, except where a place would."""
    given, family = passage.words[first], passage.words[stop - 1]
    if passage.words[first - 1] in PLACING or (given in LETTERS and family in LETTERS):
        return False
    if not _is_plain_given(given):
        return is_given_name(given) and is_unlisted(family) and passage.words[first - 1] in PREPOSITIONS
    is_surname = is_family_name(family) and family not in GRAMMAR
    return is_surname if given not in GIVEN_NAMES and not _lead(passage, first) else is_surname or is_unlisted(family)


def _is_likely_name(words: list[str]) -> bool:
    """After "a booking for", one word that is a name or no English is enough, unless another is plainly not a name."""
    is_given, is_family = is_given_name(words[0]), is_family_name(words[-1])
    is_possible = (is_given or is_unlisted(words[0])) and words[0] not in MONTHS.keys() - GIVEN_NAMES
    return is_possible and (is_family or is_unlisted(words[-1]) or (is_given and is_rare(words[-1])))


def _is_about_money(passage: Passage, first: int, context: frozenset[str]) -> bool:
    gaps = passage.gaps[max(first - CONTEXT_WORDS, 0) : first + 3]
    is_sent = "transfer" in context and not context.isdisjoint(("make", "account", "bank"))
    return is_sent or not MONEY.isdisjoint(context) or any(gap.endswith(CURRENCY_SIGNS) for gap in gaps)


def _is_lone_name(passage: Passage, first: int, lead: str, context: frozenset[str]) -> bool:
    word, is_proper = passage.words[first], _is_proper(passage, first)
    is_paid = lead in PAYING and _is_about_money(passage, first, context)
    is_dealt_with = not DEALINGS.isdisjoint(context)
    if word in MONTHS:
        return lead in VERBS and is_proper and word in GIVEN_NAMES
    if is_place_name(word):
        return word in GIVEN_NAMES and (lead in VERBS or lead in ("with", "under", "") or is_paid)
    if word in GIVEN_NAMES:
        return is_dealt_with or not (is_english(word) or word in EVERYDAY) or (is_proper and lead in VERBS)
    if is_english(word) or word in EVERYDAY:
        return is_given_name(word) and is_paid and word not in EVERYDAY
    is_spoken_to = passage.words[first - 2] in SPEAKING and lead in ("to", "with")
    if (is_spoken_to or (lead == "let" and passage.words[first + 1] == "know")) and _ends_phrase(passage, first + 1):
        return True
    if is_given_name(word):
        return is_dealt_with and (is_proper or len(word) > 3)
    is_booked = not BOOKINGS.isdisjoint(context) and (lead == "under" or passage.words[first + 1] == "party")
    is_surname = is_family_name(word) and len(word) > 4 and is_dealt_with and lead in VERBS | {"with", "to"}
    is_payee = lead == "to" and passage.words[first - 2] in CURRENCIES
    return (is_proper and (is_paid or is_booked)) or (is_surname and (is_paid or lead != "to")) or is_payee
