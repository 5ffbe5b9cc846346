"""A run's memory. This first form remembers nothing."""

from typing import TypeVar

from telemetry.redaction.redactor import Redactor, Scan

T = TypeVar("T")


class Dialogue:
    def __init__(self, redactor: Redactor, state: bytes | None) -> None:
        self.remembers = self.revealed = False

    def dump(self) -> bytes:
        return b""

    def learn(self, scan: Scan) -> None: ...

    def hear(self, role: str, text: str, at: int) -> None: ...

    def apply(self, value: T) -> T:
        return value

    def absorb(self, other: "Dialogue") -> None: ...
