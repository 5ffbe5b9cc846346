"""Recall and damage on conversations from eight public corpora, whose licences keep them out of the repository."""

import json
from collections import Counter
from pathlib import Path

import pytest

from tests.telemetry.redaction.scoring import Run, hidden_positions

SHARED = Path(__file__).parents[4] / "shared"
TARGETS = {"total": 0.93, "name_caller": 0.96, "name_other": 0.70, "postcode": 0.95, "name_spelled": 0.90}
TARGETS |= {"name_staff": 0.70, "account_id": 0.85}
MOST_DAMAGE = 0.015
OUTSIDE_THE_TOTAL = ("account_id", "card_last4")


def dialogues():
    for path in sorted((SHARED / "samples/real-calls").glob("*.jsonl")):
        yield from map(json.loads, filter(None, path.read_text(encoding="utf-8").replace("{{}}", "").split("\n")))


def hidden_in(turns):
    stored = Run().say(*(("" if turn["role"] == "user" else "A: ") + turn["text"] for turn in turns))
    return [hidden_positions(turn["text"], text) for turn, text in zip(turns, stored, strict=True)]


def is_removed(value, hidden):
    places = [value["start"] + n for n, character in enumerate(value["value"]) if not character.isspace()]
    return sum(place in hidden for place in places) / len(places) >= 0.8


@pytest.mark.skipif(not SHARED.exists(), reason="Their licences keep the corpora out of the repository.")
def test_real_conversations_lose_their_personal_values_and_little_else():
    values, removed, changed = Counter(), Counter(), []
    for dialogue in dialogues():
        hidden = hidden_in(dialogue["turns"])
        changed += [bool(hidden[turn]) for turn in dialogue["clean"]]
        for value in dialogue["pii"]:
            labels = [value["label"]] if value["label"] in OUTSIDE_THE_TOTAL else [value["label"], "total"]
            values.update(labels)
            removed.update(labels * is_removed(value, hidden[value["turn"]]))
    recall = {label: removed[label] / values[label] for label in TARGETS}

    assert {label: share for label, share in recall.items() if share < TARGETS[label]} == {}
    assert sum(changed) / len(changed) <= MOST_DAMAGE
