"""Redacting a run's events with what the run has said: the question just asked, and the values given away so far."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter
from typing import TypeVar, cast

import msgspec

from telemetry.redaction.checks import is_major_card
from telemetry.redaction.events import ScannedEvent
from telemetry.redaction.finding import Echo
from telemetry.redaction.memory import Recall
from telemetry.redaction.redactor import Redactor
from telemetry.redaction.scan import Scan
from telemetry.redaction.utterances import HeardLine, Utterance, topic_after
from telemetry.sources.facts import Fields

T = TypeVar("T")
# With the length of a line, these bound the state at about 100 KB, however long the run.
WINDOW = 8
MOST_ECHOES = 200
LONGEST_ECHO = 240
# Each revelation costs a rewrite of the run, which a sender must not be able to cause without end.
MOST_REVELATIONS = 200


class State(msgspec.Struct, array_like=True):
    lines: list[HeardLine] = []
    echoes: list[Echo] = []
    revelations: int = 0


_decode = msgspec.msgpack.Decoder(State).decode
_time = attrgetter("at")


class Dialogue:
    """`remembers` says that `apply` has work to do on new events, and `revealed` that it may have on earlier ones."""

    def __init__(self, redactor: Redactor, state: bytes | None = None) -> None:
        self._redactor, self._matcher = redactor, redactor.matcher
        self._state = _decode(state) if state else State()
        self._recall: Recall | None = None
        self.remembers = bool(self._state.echoes)
        self.revealed = False

    def dump(self) -> bytes:
        state = self._state
        lines = state.lines
        kept = 0
        while kept < len(lines) and not (lines[kept].topic or lines[kept].may_be_answer):
            kept += 1
        if kept == len(lines) and not state.echoes:
            return b""
        return msgspec.msgpack.encode(State(lines[kept:], state.echoes, state.revelations))

    def redact(self, events: Sequence[ScannedEvent]) -> list[Fields]:
        """Returns each event's redacted fields, which are `scan.fields` itself if the run adds nothing to the scan.

        Every event is heard before any is rewritten, since a later one can reveal what an earlier one held.
        If `revealed` is then set, pass the run's earlier events through `apply`.
        """
        for event in events:
            if event.scan.removed:
                self._learn(event.scan)
            if event.by_caller:
                self._hear(event.by_caller, event.at)
            if event.by_agent:
                self._hear(event.by_agent, event.at + bool(event.by_caller))
        return [self.apply(event.scan.fields) for event in events]

    def _learn(self, scan: Scan) -> None:
        for findings in scan.removed.values():
            for finding in findings:
                if finding.echo and finding.echo.form != "introduction":
                    self._remember(finding.echo)

    def _hear(self, utterance: Utterance, at: int) -> None:
        """A line that arrives late is put in its place, and those after it are heard again."""
        line, lines = utterance.line, self._state.lines
        line.at = at
        place = len(lines) if not lines or at >= lines[-1].at else bisect_right(lines, at, key=_time)
        lines.insert(place, line)
        for name in utterance.names:
            self._remember(name)
        self._follow(place)

    def apply(self, value: T) -> T:
        """Removes the remembered values from a string or any JSON value, copying only what changes."""
        if not self.remembers:
            return value
        self._recall = self._recall or Recall(self._matcher, self._redactor.placeholder, self._state.echoes)
        return cast("T", self._recall.value(value, self._matcher.root))

    def absorb(self, other: "Dialogue") -> None:
        """Each run's events may hold what only the other knows."""
        for echo in other._state.echoes:
            self._remember(echo)
        self._state.lines = sorted(self._state.lines + other._state.lines, key=_time)
        self._follow(1)
        self.revealed = self.remembers

    def _follow(self, place: int) -> None:
        lines = self._state.lines
        topic = lines[place - 1].topic if 0 < place <= len(lines) else None
        for line in lines[place:]:
            if topic or not line.is_idle:
                topic, echoes = topic_after(self._matcher, topic, line)
                for echo in echoes:
                    self._remember(echo, is_news=True)
            line.topic = topic
        if len(lines) > WINDOW:
            del lines[:-WINDOW]

    def _remember(self, echo: Echo, is_news: bool = False) -> None:
        state = self._state
        is_too_common = len(echo.value) < {"literal": 6, "words": 5, "name": 2}.get(echo.form, 3)
        if is_too_common or len(echo.value) > LONGEST_ECHO or echo.kind in self._matcher.disabled:
            return
        echo = echo._replace(value=echo.value.encode(errors="replace").decode())
        if echo in state.echoes:
            return
        state.echoes.append(echo)
        del state.echoes[:-MOST_ECHOES]
        self.remembers, self._recall = True, None
        is_found_anywhere = not is_news and echo.kind == "card" and is_major_card(echo.value)
        if not self.revealed and not is_found_anywhere and state.revelations < MOST_REVELATIONS:
            self.revealed = True
            state.revelations += 1
