"""Telling a score's label, which is a fact, from free text, which is content."""

import re

LONGEST_LABEL = 60
MOST_LABEL_WORDS = 4
# A score's facts have this note in place of a value that is free text.
TEXT_NOTE = ("text", "(text)")
# These are a line break, the end of a sentence or clause, and a long run of a script that is written without spaces.
PROSE = re.compile(
    r"[\r\n。！？，]|\w{3}[.!?] +\w|\s\S+[.!?…]$|[,;] \S+ \S"
    r"|[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{12}"
)
WORD = re.compile(r"[\w\u0900-\u0963]+")
# Among three words or more, one of these makes a statement about somebody.
SENTENCE_WORDS = frozenset(
    WORD.findall("""i my he his him she her they their we you your is are was were has had said says told
    yo él ella ellos ellas es está están tiene dijo dice
    je il elle ils elles nous est sont était dit
    ich sie wir mein meine ist sind hat sagt sagte
    मैं मेरा मेरी वह है हैं था थी hai hain""")
)


def is_free_text(value: object) -> bool:
    if not isinstance(value, str):
        return False
    if len(value) > LONGEST_LABEL:
        return True
    words = [word for word in value.split() if any(map(str.isalnum, word))]
    is_statement = len(words) > 2 and not SENTENCE_WORDS.isdisjoint(WORD.findall(value.lower()))
    return len(words) > MOST_LABEL_WORDS or is_statement or bool(PROSE.search(value.strip()))
