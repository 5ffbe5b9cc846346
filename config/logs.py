"""Log lines that cannot quote a caller: route names, exception types and stack frames, but no values."""

import logging
import re
import traceback
from collections.abc import Iterator

from common import PACKAGES

PLACEHOLDER = re.compile(r"%(\(\w+\))?[-#0 +]*\d*(\.\d+)?[a-z]")
ADVICE = {"django.security.DisallowedHost": "unknown host name: set TURNLIGHT_URL or TURNLIGHT_ALLOWED_HOSTS"}


class DiscreetFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {_message(record)}"
        error = record.exc_info[1] if record.exc_info else None
        if error is None or record.name.startswith("django.security") or record.levelno < logging.ERROR:
            return line if error is None else f"{line} ({type(error).__name__})"
        return "\n".join([line, *_stack(error, seen=set())])


def _message(record: logging.LogRecord) -> str:
    if record.name in ADVICE:
        return ADVICE[record.name]
    if record.name.partition(".")[0] in PACKAGES:
        return _own_message(record)
    if request := getattr(record, "request", None):
        match = getattr(request, "resolver_match", None)
        route = (match.url_name or match.route) if match else "no route"
        return f"{getattr(record, 'status_code', 'failure')} from {route}"
    if record.name == "celery.app.trace" and isinstance(record.args, dict):
        return f"task {record.args.get('name')} failed"
    place = f"[{record.module}:{record.lineno}]"
    # A library's message with no arguments may have been formatted already, values and all.
    if record.args and isinstance(record.msg, str):
        return f"{PLACEHOLDER.sub('…', record.msg.strip())} {place}"
    return place


def _own_message(record: logging.LogRecord) -> str:
    if isinstance(record.args, tuple) and record.args:
        return str(record.msg) % tuple(map(_without_message, record.args))
    return str(_without_message(record.msg))


def _without_message(value: object) -> object:
    return type(value).__name__ if isinstance(value, BaseException) else value


def _stack(error: BaseException, seen: set[int]) -> Iterator[str]:
    seen.add(id(error))
    causes = [
        error.__cause__ or error.__context__,
        *(error.exceptions if isinstance(error, BaseExceptionGroup) else ()),
    ]
    for cause in causes:
        if cause is not None and id(cause) not in seen:
            yield from _stack(cause, seen)
    yield from (frame.rstrip() for frame in traceback.format_tb(error.__traceback__))
    yield f"{type(error).__module__}.{type(error).__qualname__}"
