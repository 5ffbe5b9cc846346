"""Plays labelled cases through redaction as the drain would, a turn at a time, and scores what is stored."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from telemetry import sources
from telemetry.redaction import KINDS, Dialogue, Policy, Redactor, scan_event

SAMPLES = Path(__file__).parents[2] / "samples"
PLACEHOLDERS = re.compile(rf"(?:\[(?:{'|'.join(KINDS)})(?::[a-p]{{16}})?\])+")
MARKED = re.compile(r"«(\w+):(.*?)»")
REDACTOR = Redactor(Policy(), b"a tenant's secret")


def scanned(event, at, redactor=REDACTOR):
    found = scan_event(redactor, event, sources.read(event))
    found.at = at
    return found


class Run:
    """Each post is a drain of its own, with the dialogue dumped and loaded in between."""

    def __init__(self, redactor=REDACTOR):
        self.redactor, self.state, self.events, self.rewrites = redactor, b"", [], 0

    def post(self, event, at=None):
        dialogue = Dialogue(self.redactor, self.state)
        redacted = dialogue.redact([scanned(event, len(self.events) if at is None else at, self.redactor)])
        if dialogue.revealed:
            self.events, self.rewrites = dialogue.apply(self.events), self.rewrites + 1
        self.events = self.events + redacted
        self.state = dialogue.dump()
        return self.events[-1]

    def say(self, *lines):
        """Lines are the caller's, or the agent's when they start with `A: `."""
        for line in lines:
            role = "assistant" if line.startswith("A: ") else "user"
            self.post({"type": "message", "role": role, "text": line.removeprefix("A: ")})
        return [event["text"] for event in self.events if "text" in event]


def read_cases(path):
    """A case is its lines, its values to remove as (line, kind, value), and its strings to keep."""
    for row in path.read_text(encoding="utf-8").replace("{{}}", "").split("\n"):
        if row and path.suffix == ".jsonl":
            case = json.loads(row)
            turns = case.get("turns") or [{"role": "user", "text": case["text"]}]
            lines = [("" if turn["role"] == "user" else "A: ") + turn["text"] for turn in turns]
            yield lines, [(item.get("turn", 0), item["kind"], item["value"]) for item in case["pii"]], case["keep"]
        elif row:
            marked = row.split(" | ")
            marks = [(n, *mark) for n, line in enumerate(marked) for mark in MARKED.findall(line)]
            lines = [MARKED.sub(r"\2", line) for line in marked]
            yield lines, [m for m in marks if m[1] != "keep"], [m[2] for m in marks if m[1] == "keep"]


@dataclass
class Score:
    values: int = 0
    keeps: int = 0
    missed: list = field(default_factory=list)
    damaged: list = field(default_factory=list)

    @property
    def recall(self):
        return 1 - len(self.missed) / self.values

    @property
    def damage(self):
        return len(self.damaged) / self.keeps


def score(path, unscored=()):
    """A value is removed when placeholders cover 80% of it, and a kept string is damaged when they cover any."""
    result = Score()
    for lines, values, keeps in read_cases(path):
        stored = Run().say(*lines)
        texts = [line.removeprefix("A: ") for line in lines]
        gone = list(map(hidden_positions, texts, stored))
        for n, kind, value in values:
            result.values += kind not in unscored
            if kind not in unscored and _share(value, texts[n], gone[n]) < 0.8:
                result.missed.append((value, stored))
        for keep in keeps:
            result.keeps += 1
            if not any(keep in text and not _share(keep, text, g) for text, g in zip(texts, gone, strict=True)):
                result.damaged.append((keep, stored))
    return result


def hidden_positions(original, redacted):
    """A placeholder brings its own quotes where it takes the place of a number in JSON."""
    kept = "(.+?)".join(map(re.escape, PLACEHOLDERS.split(redacted)))
    match = re.fullmatch(kept.replace('"(.+?)"', '"?(.+?)"?'), original, re.DOTALL)
    assert match, f"{redacted!r} differs from its original by more than placeholders"
    return {position for group in range(1, match.re.groups + 1) for position in range(*match.span(group))}


def _share(value, text, gone):
    places = [text.index(value) + n for n, character in enumerate(value) if not character.isspace()]
    return sum(place in gone for place in places) / len(places)
