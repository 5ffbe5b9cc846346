"""How speech is cut into searchable words, the same way for the index and for a query."""

import re
import unicodedata
from zlib import crc32

# Chinese, Japanese and Thai put no spaces between words, so each character is indexed by itself.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
# Indic vowel signs are not word characters to `re`, yet stand inside words.
INDIC = "\u0900-\u0963\u0966-\u0dff"
WORD = re.compile(f"[{UNSPACED}]|(?:[^\\W_{UNSPACED}]|[{INDIC}])+")
ACCENT = re.compile("[\u0300-\u036f]")
ASCII_FOLD = bytes(ord(chr(code).lower()) if code < 128 and chr(code).isalnum() else 32 for code in range(256))


def words_of(text: str) -> list[bytes]:
    """Gives the words of a text in order, without case or accents."""
    if text.isascii():
        return text.encode().translate(ASCII_FOLD).split()
    plain = unicodedata.normalize("NFC", ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold())))
    return [word.encode() for word in WORD.findall(plain)]


def word_hashes(text: str, tenant_id: int) -> set[int]:
    """Different words can share a hash, so a match must be checked against the text."""
    return {crc32(word, tenant_id) >> 1 for word in set(words_of(text))}
