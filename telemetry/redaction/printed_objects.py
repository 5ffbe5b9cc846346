"""Applies path rules to objects that are printed in a text: JSON in prose or cut off, and Python's or Node's reprs."""

import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from telemetry.redaction.finding import Finding
from telemetry.redaction.folding import MASK
from telemetry.redaction.policy import Rule
from telemetry.redaction.rule_repeats import rule_finding

RuleAt = Callable[[tuple[str, ...]], Rule | None]
OPENING = re.compile(r"""\{\s*+(?:["']|\w++\s*+:)""")
# A string that has been cut off ends with its line.
LEXEME = re.compile(
    r"""(?: "(?P<double>(?:[^"\\\n]|\\.)*+)"? | '(?P<single>(?:[^'\\\n]|\\.)*+)'?
      | (?P<number>-?\d[\w.+-]*+) | (?P<word>\w++) )(?P<colon>\s*+:)? | [{}]""",
    re.VERBOSE,
)
# Only this many of a path's last names are kept, so that deep nesting costs no more for each key.
LONGEST_PATH = 32


class Place(NamedTuple):
    path: tuple[str, ...] = ()
    rule: Rule | None = None

    def child(self, key: str, rule_at: RuleAt) -> "Place":
        path = (*self.path, *key.split("."))[-LONGEST_PATH:]
        return Place(path, self.rule or rule_at(path))


def find_in_objects(text: str, folded: str, rule_at: RuleAt) -> Iterator[Finding]:
    """`folded` has placeholders masked."""
    return _in_range(text, folded, range(len(text)), Place(), rule_at)


def _in_range(text: str, folded: str, within: range, outer: Place, rule_at: RuleAt) -> Iterator[Finding]:
    objects: list[Place] = []
    place = outer
    for lexeme in _lexemes(text, within):
        sort = next((sort for sort in ("double", "single", "number", "word") if lexeme[sort]), "")
        start, end = lexeme.span(sort or 0)
        if lexeme[0] == "{":
            objects.append(place)
        elif lexeme[0] == "}":
            place = objects.pop()
        elif not sort or not folded[start:end].strip(MASK):
            continue
        elif lexeme["colon"]:
            place = objects[-1].child(_unescaped(lexeme[sort]), rule_at)
        elif place.rule and sort != "word":
            yield rule_finding(place.rule, start, end, _unescaped(lexeme[sort]))
        elif "{" in lexeme[sort]:
            yield from _in_range(text, folded, range(start, end), place, rule_at)


def _lexemes(text: str, within: range) -> Iterator[re.Match[str]]:
    """Passes over the prose between objects, whose apostrophes open no strings."""
    position = within.start
    while opening := OPENING.search(text, position, within.stop):
        depth = 0
        for lexeme in LEXEME.finditer(text, opening.start(), within.stop):
            yield lexeme
            depth += (lexeme[0] == "{") - (lexeme[0] == "}")
            position = lexeme.end()
            if not depth:
                break


def _unescaped(string: str) -> str:
    try:
        return str(json.loads('"' + string.replace("\\'", "'") + '"', strict=False)) if "\\" in string else string
    except ValueError:
        return string
