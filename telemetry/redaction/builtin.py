"""Runs the detectors that a text's signs call for. The signs come from `prefilter.signs_in`."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from telemetry.redaction.detectors import (
    accounts,
    addresses,
    births,
    credentials,
    digits,
    emails,
    ibans,
    layouts,
    mentions,
    names,
    network,
    pairs,
)
from telemetry.redaction.finding import Finding, without_overlaps
from telemetry.redaction.passage import Passage
from telemetry.redaction.prefilter import signs_in
from telemetry.redaction.words import mask

Detector = Callable[[Passage], Iterator[Finding]]
NUMBER_CUES = ("card", "phone", "ssn", "iban", "pin", "code", "postcode")
# A detector runs if the text shows every sign in one of its sets. What it finds is hidden from the later detectors.
DETECTORS: tuple[tuple[Detector, list[set[str]]], ...] = (
    (credentials.find_tokens, [{"credential"}]),
    (emails.find_typed, [{"at sign"}]),
    (network.find_typed, [{"network"}]),
    (ibans.find_typed, [{"country", "several"}]),
    (layouts.find_formatted, [{"long"}]),
    (pairs.find, [{"label"}]),
    (emails.find_spoken, [{"at", "domain"}]),
    (network.find_spoken, [{"dot", "long"}]),
    (ibans.find_spelled, [{"long"}, {"iban", "several"}]),
    (layouts.find_national_ids, [{"ssn", "several"}]),
    (births.find, [{"dob", "numeral"}, {"dob", "month"}]),
    (credentials.find_passwords, [{"secret"}]),
    (addresses.find_streets, [{"street", "numeral"}]),
    (addresses.find_by_postcode, [{"postal"}]),
    (addresses.find_announced, [{"address", "numeral"}, {"postcode", "numeral"}]),
    (digits.find_numerals, [{"long"}, {"expiry"}, *({cue, "several"} for cue in NUMBER_CUES)]),
    (accounts.find, [{"account", "numeral"}, {"holding"}]),
    (names.find_announced, [{"name"}]),
    (names.find_spelled, [{"spelling"}]),
    (names.find_implied, [{"opener"}]),
    (mentions.find, [{"mention"}, {"lead", "strong lead"}]),
    (mentions.find_after_weak_lead, [{"lead"}]),
)
ENCODED_BYTES = re.compile(r"(?:data:[\w/+.;=-]+,)?(?=.{0,200}?[g-z])[a-z0-9+/]{256,}={0,2}")
MOST_ROUNDS = 4


def find_builtin(text: str, folded: str, signs: frozenset[str]) -> tuple[Finding, ...]:
    """Removing one value can change what its neighbours look like, so the search repeats until it finds no more."""
    detectors = called_for = _called_for(signs)
    if not detectors or ENCODED_BYTES.fullmatch(folded):
        return ()
    findings: list[Finding] = []
    passage = Passage(text, folded)
    searched: dict[Detector, Passage] = {}
    for _ in range(MOST_ROUNDS):
        known = len(findings)
        for detector in detectors:
            if detector not in called_for or searched.get(detector) is passage:
                continue
            searched[detector] = passage
            if new := without_overlaps(detector(passage)):
                findings += new
                passage = Passage(text, mask(passage.folded, (finding[:2] for finding in new)))
                called_for = _called_for(signs_in(passage.folded))
        if len(findings) == known:
            break
        detectors = called_for
    return without_overlaps(findings)


@lru_cache(maxsize=4096)
def _called_for(signs: frozenset[str]) -> tuple[Detector, ...]:
    return tuple(detector for detector, needs in DETECTORS if any(need <= signs for need in needs))
