"""What redaction makes of a sample that an admin types."""

import json
import re

from telemetry.redaction import Dialogue, Redactor

SPEAKER = re.compile(r"\s*(?:(?P<agent>agent|assistant|bot)|caller|user|customer)\s*:\s*", re.IGNORECASE)


def redact_sample(redactor: Redactor, sample: str) -> str:
    try:
        event = json.loads(sample)
        if isinstance(event, dict | list):
            fields = redactor.scan({"event": event} if isinstance(event, list) else event).fields
            shown = json.dumps(fields.get("event") if isinstance(event, list) else fields, indent=2, ensure_ascii=False)
            return shown.encode(errors="backslashreplace").decode()
    except (ValueError, RecursionError):
        pass
    return _redact_dialogue(redactor, sample.splitlines() if SPEAKER.match(sample) else [sample])


def _redact_dialogue(redactor: Redactor, lines: list[str]) -> str:
    dialogue = Dialogue(redactor, None)
    scanned = []
    for at, line in enumerate(lines):
        speaker = SPEAKER.match(line)
        prefix = speaker[0] if speaker else ""
        scan = redactor.scan({"text": line.removeprefix(prefix)})
        dialogue.learn(scan)
        dialogue.hear("assistant" if speaker and speaker["agent"] else "user", line.removeprefix(prefix), at)
        scanned.append((prefix, scan.fields))
    return "\n".join(prefix + dialogue.apply(fields).get("text", "") for prefix, fields in scanned)
