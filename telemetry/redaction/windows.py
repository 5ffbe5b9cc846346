"""Searches a long text a window at a time, so that one value costs only the words around it."""

import re
from collections.abc import Callable, Iterator

from telemetry.redaction.builtin import ENCODED_BYTES, find_builtin
from telemetry.redaction.detectors import credentials, pairs
from telemetry.redaction.finding import Finding, without_overlaps
from telemetry.redaction.passage import Passage
from telemetry.redaction.prefilter import signs_in
from telemetry.redaction.words import mask

# These are in characters. The margins hold a value's cue, and the rest of a value that starts near a window's end.
WINDOW, MARGIN_BEFORE, MARGIN_AFTER = 3000, 200, 400
# A text with more than `MOST_VALUES` values, and more than one per `DENSEST` characters, is a list of them or an
# attack, so the rest of it is removed whole.
MOST_VALUES, DENSEST = 1000, 40
SPACE = re.compile(r"\s")


def find_in_windows(
    text: str, folded: str, signs: frozenset[str], allows: Callable[[Finding, str], bool]
) -> tuple[Finding, ...]:
    if ENCODED_BYTES.fullmatch(folded):
        return ()
    credentials_found = without_overlaps(_credentials(Passage(text, folded), signs))
    folded = mask(folded, (finding[:2] for finding in credentials_found))
    findings: list[Finding] = []
    for start in range(0, len(text), WINDOW):
        findings += (finding for finding in _in_window(text, folded, start) if allows(finding, text))
        if len(findings) > max(MOST_VALUES, (start + WINDOW) // DENSEST) and start + WINDOW < len(text):
            findings[-1] = Finding(findings[-1].start, len(text), findings[-1].kind)
            break
    return (*credentials_found, *findings)


def _credentials(passage: Passage, signs: frozenset[str]) -> Iterator[Finding]:
    """Searches the whole text for credentials, since a key or a cookie can be longer than any margin."""
    if "credential" in signs:
        yield from credentials.find_tokens(passage)
    if "label" in signs:
        yield from (found for found in pairs.find(passage) if found.end - found.start > MARGIN_AFTER)


def _in_window(text: str, folded: str, start: int) -> Iterator[Finding]:
    """Yields the findings that lie wholly or partly in the window."""
    first = max(start - MARGIN_BEFORE, 0)
    if first and (space := SPACE.search(folded, first, first + MARGIN_BEFORE // 4)):
        first = space.end()
    stop = start + WINDOW + MARGIN_AFTER
    window = folded[first:stop]
    for finding in find_builtin(text[first:stop], window, signs_in(window)):
        if first + finding.end > start and first + finding.start < start + WINDOW:
            yield finding._replace(start=first + finding.start, end=first + finding.end)
