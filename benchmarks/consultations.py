"""Scores redaction on ACI-Bench's consultations: `python -m benchmarks.consultations FOLDER`.

FOLDER is `data/challenge_data` of https://github.com/wyim/aci-bench. A value is each whole-word mention of a name that
the corpus's metadata gives for the patient or the doctor. The doctor is played as the agent.
"""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from telemetry.redaction import Dialogue, Policy, Redactor, scan_event
from telemetry.sources.facts import Facts, Reading

TURN = re.compile(r"^\[(\w+)\] *(.+)", re.MULTILINE)
COLUMNS = ("patient_firstname", "patient_familyname", "doctor_name")
REDACTOR = Redactor(Policy(), b"benchmark")


def consultations(folder: Path) -> Iterator[tuple[list[tuple[str, str]], dict[str, str]]]:
    """Yields each consultation's turns as (speaker, text), and its metadata."""
    for path in sorted(folder.glob("*_metadata.csv")):
        with path.open() as about, path.with_name(path.name.replace("_metadata", "")).open() as said:
            metadata = {row["encounter_id"]: row for row in csv.DictReader(about)}
            yield from ((TURN.findall(row["dialogue"]), metadata[row["encounter_id"]]) for row in csv.DictReader(said))


def stored(turns: list[tuple[str, str]]) -> list[str]:
    state, texts = b"", list[str]()
    for at, (speaker, text) in enumerate(turns):
        by_agent, by_caller = (text, None) if speaker == "doctor" else (None, text)
        event = scan_event(
            REDACTOR, {"text": text}, Reading(Facts("message", ""), user_text=by_caller, agent_text=by_agent)
        )
        event.at = at
        dialogue = Dialogue(REDACTOR, state)
        redacted = dialogue.redact([event])[0]["text"]
        texts = [*(dialogue.apply(texts) if dialogue.revealed else texts), redacted]
        state = dialogue.dump()
    return texts


def mentions(name: str, text: str) -> int:
    words = [re.escape(word) for word in re.findall(r"[\w'-]{2,}", name) if word.lower() not in ("dr", "doctor")]
    return len(re.findall(rf"(?<![\w[])(?:{'|'.join(words)})\b", text, re.IGNORECASE)) if words else 0


def main() -> None:
    counts = Counter[str]()
    for turns, metadata in consultations(Path(sys.argv[1])):
        counts["consultations"] += 1
        for (_, text), kept in zip(turns, stored(turns), strict=True):
            said = {column: mentions(metadata[column], text) for column in COLUMNS}
            for column, count in said.items():
                counts[f"{column}: said"] += count
                counts[f"{column}: removed"] += count - mentions(metadata[column], kept)
            if not any(said.values()):
                counts.update({"other turns": 1, "other turns: changed": int(kept != text)})
    for name, count in sorted(counts.items()):
        print(f"{name}: {count}")


if __name__ == "__main__":
    main()
