"""Inline audio and images, replaced by a note of their type and size."""

import re
from typing import Any

# No real audio or image is shorter than this, and a short word can look like base64.
SHORTEST = 64
DATA_URL = re.compile(r"data:([\w.+-]{1,40}/[\w.+-]{1,60})(?:;[\w=.-]{1,40}){0,4};base64,([\w+/=-]+)", re.ASCII)
BASE64 = re.compile(rf"[\w+/=-]{{{SHORTEST},}}", re.ASCII)
# This finds base64 in JSON that was truncated, and so could not be parsed.
QUOTED_BASE64 = re.compile(r'("(?:content|data)": ?")([\w+/=-]{1024,})', re.ASCII)
KIND = re.compile(r"[\w.+/-]{1,100}", re.ASCII)
KIND_KEYS = ("mime_type", "mimeType", "media_type", "modality", "format")


def may_hold_media(text: str) -> bool:
    return len(text) > SHORTEST and ("base64" in text or '"blob"' in text or '"data"' in text)


def note(kind: str, size: int) -> str:
    return f"[{kind}, {size:,} bytes]"


def base64_note(kind: str, encoded: str) -> str:
    return note(kind, len(encoded.rstrip("=")) * 3 // 4)


def text_without_media(text: str) -> str:
    text = DATA_URL.sub(lambda found: base64_note(found[1], found[2]), text)
    return QUOTED_BASE64.sub(lambda found: found[1] + base64_note("binary", found[2]), text)


def without_media(value: Any, under: str = "") -> Any:
    if type(value) is str:
        return text_without_media(value) if may_hold_media(value) else value
    if type(value) is list:
        return [without_media(item) for item in value]
    if type(value) is not dict:
        return value
    key = "content" if value.get("type") == "blob" else "data"
    encoded = value.get(key)
    if type(encoded) is str and (kind := _kind(value, under)) and BASE64.fullmatch(encoded):
        value = value | {key: base64_note(kind, encoded)}
    return {name: without_media(item, name) for name, item in value.items()}


def _kind(part: dict[str, Any], under: str) -> str | None:
    for key in KIND_KEYS:
        if type(kind := part.get(key)) is str and KIND.fullmatch(kind):
            return f"audio/{kind}" if under == "input_audio" and "/" not in kind else kind
    if under in ("audio", "input_audio"):
        return "audio"
    return "binary" if part.get("type") in ("blob", "base64") else None
