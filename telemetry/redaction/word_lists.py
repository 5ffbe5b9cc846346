"""Matches a tenant's listed words, whatever their case, their accents and the spaces or hyphens between them."""

import re
from collections.abc import Iterator
from typing import Any

import re2

from telemetry.redaction.folding import fold_letters
from telemetry.redaction.words import MARKS

JOINT = re.compile(r"\s+|(?<=[^\W_])[-_](?=[^\W_])")
ANY_JOINT, ANY_MARKS = r"(?:\s+|[-_])", r"[\x{300}-\x{36f}\x{93c}]*"
# Chinese and Japanese, from U+2E80 on, put no spaces between words.
WITHIN_WORD = re.compile(r"(?:(?=[\0-\u2e7f])[^\W_]|[ऀ-ॣ]){2}")
# This is a number, perhaps with its unit, that is typed against a word, as in `Zoloft50mg`.
NUMBER_AFTER_WORD = re.compile(r"(?<=[^\W\d_]{3})[0-9]{1,20}+[a-z]{0,3}+(?![^\W_])")
HEX = re.compile(r"[0-9a-f]+")
# Optional accents can make a list's pattern three times larger, so it gets three times RE2's usual room.
MEMORY_BYTES = 24 << 20


class WordList:
    def __init__(self, words: tuple[str, ...], options: Any) -> None:
        options.longest_match, options.max_mem = True, MEMORY_BYTES
        self.pattern: Any = re2.compile("(?i)" + "|".join(map(_entry_pattern, words)), options)
        entries = [" ".join(word.split()) for word in words]
        self._spellings = frozenset(map(str.casefold, entries))
        self._entries = {_key(entry): entry for entry in sorted(entries)}

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Yields each match's range, and the match as it is listed, so that all its spellings share a pseudonym."""
        folded = fold_letters(text)
        for match in self.pattern.finditer(folded):
            start = match.start()
            if (end := self._whole_words_end(folded, start, match.end())) > start:
                yield start, end, self._as_listed(text[start:end])

    def _as_listed(self, written: str) -> str:
        spaced = " ".join(written.split())
        return spaced if spaced.casefold() in self._spellings else self._entries.get(_key(spaced), written)

    def _whole_words_end(self, folded: str, start: int, end: int) -> int:
        """Gives the end of the longest entry that is whole words, or else `start`. RE2's boundary knows only ASCII."""
        if _is_inside_word(folded, start):
            return start
        while end > start and _is_inside_word(folded, end) and not _is_before_number(folded, start, end):
            shorter = self.pattern.match(folded[start : end - 1])
            end = start + (shorter.end() if shorter else 0)
        return end


def _entry_pattern(entry: str) -> str:
    return ANY_JOINT.join("".join(map(_letter_pattern, word)) for word in JOINT.split(entry.strip()))


def _letter_pattern(letter: str) -> str:
    """An accent may be left out, or be written as a character of its own."""
    if MARKS.match(letter):
        return ANY_MARKS
    plain = fold_letters(letter)
    return str(re2.escape(plain)) + ANY_MARKS * (plain != letter.lower() and plain.isalpha())


def _key(words: str) -> str:
    return JOINT.sub(" ", MARKS.sub("", fold_letters(words)))


def _is_inside_word(text: str, position: int) -> bool:
    return position > 0 and WITHIN_WORD.fullmatch(text[position - 1 : position + 1]) is not None


def _is_before_number(folded: str, start: int, end: int) -> bool:
    """A hex id can start with a listed word, such as Ada, by chance."""
    number = NUMBER_AFTER_WORD.match(folded, end)
    return number is not None and not HEX.fullmatch(folded, start, number.end())
