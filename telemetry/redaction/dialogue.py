"""One run's memory: what was just asked, and the values given away so far."""

from bisect import bisect_right
from operator import attrgetter
from typing import TypeVar, cast

import msgspec

from telemetry.redaction import topics
from telemetry.redaction.checks import is_major_card
from telemetry.redaction.finding import Echo
from telemetry.redaction.gate import signs_in
from telemetry.redaction.memory import Recall
from telemetry.redaction.passage import Passage
from telemetry.redaction.redactor import Redactor
from telemetry.redaction.scan import Scan
from telemetry.redaction.topics import Topic
from telemetry.redaction.vocabulary.cues import CUES
from telemetry.redaction.words import mask

T = TypeVar("T")
# These four bound the state at about 100 KB, however long the run.
WINDOW = 8
LONGEST_LINE = 600
MOST_ECHOES = 200
LONGEST_ECHO = 240
# Each revelation costs a rewrite of the run, which a sender must not be able to cause without end.
MOST_REVELATIONS = 200
CUE_SIGNS = frozenset(CUES.values())
# A name or another bare answer may be heard before its question, and has at most this many words.
SHORT_ANSWER = 4


class Line(msgspec.Struct, array_like=True):
    at: int
    is_caller: bool
    text: str
    may_be_answer: bool = False
    topic: Topic | None = None


class State(msgspec.Struct, array_like=True):
    lines: list[Line] = []
    echoes: list[Echo] = []
    revelations: int = 0


_decode = msgspec.msgpack.Decoder(State).decode
_time = attrgetter("at")


class Dialogue:
    """`remembers` says that `apply` has work to do on new events, and `revealed` that it may have on earlier ones."""

    def __init__(self, redactor: Redactor, state: bytes | None) -> None:
        self._redactor, self._matcher = redactor, redactor.matcher
        self._state = _decode(state) if state else State()
        self._recall: Recall | None = None
        self.remembers = bool(self._state.echoes)
        self.revealed = False

    def dump(self) -> bytes:
        state = self._state
        lines = state.lines
        kept = next((n for n, line in enumerate(lines) if line.topic or line.may_be_answer), len(lines))
        if kept == len(lines) and not state.echoes:
            return b""
        return msgspec.msgpack.encode(State(lines[kept:], state.echoes, state.revelations))

    def learn(self, scan: Scan) -> None:
        for findings in scan.removed.values():
            for finding in findings:
                if finding.echo and finding.echo.form != "introduction":
                    self._remember(finding.echo)

    def hear(self, role: str, text: str, at: int) -> None:
        """A line that arrives late is put in its place, and those after it are heard again."""
        is_caller, lines = role == "user", self._state.lines
        if not text.isascii():
            text = text.encode(errors="replace").decode()
        line = Line(at, is_caller, text[:LONGEST_LINE] if is_caller else text[-LONGEST_LINE:])
        place = len(lines) if not lines or at >= lines[-1].at else bisect_right(lines, at, key=_time)
        lines.insert(place, line)
        if is_caller:
            for finding in self._matcher.in_text(text):
                if finding.echo and finding.echo.form == "introduction":
                    self._remember(finding.echo._replace(form="name"))
        self._follow(place)

    def apply(self, value: T) -> T:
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
            topic = line.topic = self._topic_after(topic, line)
        if len(lines) > WINDOW:
            del lines[:-WINDOW]

    def _topic_after(self, topic: Topic | None, line: Line) -> Topic | None:
        text = line.text
        signs = self._matcher.clean.get(text)
        if signs is None:
            signs = signs_in(self._masked(text))
        has_cue = not CUE_SIGNS.isdisjoint(signs)
        if not line.is_caller:
            return topics.after_agent(topic, text, self._matcher.folded(text)) if topic or has_cue else None
        line.may_be_answer = "several" in signs or text.count(" ") < SHORT_ANSWER
        if not (topic or "several" in signs or (has_cue and topics.may_announce(signs, text))):
            return None
        known = [finding.echo for finding in self._matcher.in_text(text) if finding.echo]
        topic, echoes = topics.after_caller(topic, Passage(text, self._masked(text)), known)
        for echo in echoes:
            self._remember(echo, is_news=True)
        return topic

    def _masked(self, text: str) -> str:
        return mask(self._matcher.folded(text), (finding[:2] for finding in self._matcher.in_text(text)))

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
