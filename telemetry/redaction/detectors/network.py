"""IP addresses, typed or said. Loopback and unspecified addresses point at nobody, and stay."""

import ipaddress
import re
from collections.abc import Iterator
from itertools import pairwise

from telemetry.redaction.finding import Finding
from telemetry.redaction.passage import Passage
from telemetry.redaction.vocabulary.numbers import DOTS

V4 = re.compile(r"(?<![a-z0-9])(?<![0-9]\.)(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?![a-z0-9]|\.[0-9])")
V6 = re.compile(r"(?<![a-z0-9])(?<![0-9a-f:]:)(?:[0-9a-f]{0,4}:){2,7}(?:[0-9a-f]{1,4}|:)(?![a-z0-9]|[:.][0-9a-f])")
VERSION = re.compile(
    r"(?:\b(?:version|ver|v|release|build|firmware|sdk|upgraded?|updated?)[\s\"':=]*(?:is |to |from )?"
    r"|(?<![/\w.])[a-z]+/|[=~>]=)$"
)


def find_typed(passage: Passage) -> Iterator[Finding]:
    folded = passage.folded
    for match in V4.finditer(folded):
        before = folded[max(match.start() - 24, 0) : match.start()].replace("_", " ")
        if _is_address(match[0]) and not VERSION.search(before):
            yield Finding(*match.span(), "ip")
    for match in V6.finditer(folded):
        if len(match[0]) > 6 and re.search("[0-9]", match[0]) and _is_address(match[0]):
            yield Finding(*match.span(), "ip")


def find_spoken(passage: Passage) -> Iterator[Finding]:
    numerals = passage.numerals
    for index in range(len(numerals) - 3):
        parts = numerals[index : index + 4]
        dotted = all(passage.words[a.stop] in DOTS and b.first - a.stop <= 2 for a, b in pairwise(parts))
        if dotted and _is_address(".".join(part.digits for part in parts)) and not passage.is_reference(parts[0].first):
            yield Finding(passage.start(parts[0].first), passage.end(parts[-1].stop - 1), "ip")


def _is_address(candidate: str) -> bool:
    try:
        address = ipaddress.ip_address(candidate)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_unspecified)
