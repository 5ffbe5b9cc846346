"""What redaction makes of a sample that an admin types."""

import json
import re

from telemetry.redaction import Redactor, redact_conversation

SPEAKER = re.compile(r"\s*(?:(?P<agent>agent|assistant|bot)|caller|user|customer)\s*:\s*", re.IGNORECASE)


def redact_sample(redactor: Redactor, sample: str) -> str:
    try:
        event = json.loads(sample)
        if isinstance(event, dict | list):
            [fields] = redact_conversation(redactor, [{"event": event} if isinstance(event, list) else event])
            shown = json.dumps(fields.get("event") if isinstance(event, list) else fields, indent=2, ensure_ascii=False)
            return shown.encode(errors="backslashreplace").decode()
    except (ValueError, RecursionError):
        pass
    return _redact_dialogue(redactor, sample.splitlines() if SPEAKER.match(sample) else [sample])


def _redact_dialogue(redactor: Redactor, lines: list[str]) -> str:
    prefixes, messages = [], []
    for line in lines:
        speaker = SPEAKER.match(line)
        prefixes.append(speaker[0] if speaker else "")
        role = "assistant" if speaker and speaker["agent"] else "user"
        messages.append({"type": "message", "role": role, "text": line.removeprefix(prefixes[-1])})
    redacted = redact_conversation(redactor, messages)
    return "\n".join(prefix + fields.get("text", "") for prefix, fields in zip(prefixes, redacted, strict=True))
