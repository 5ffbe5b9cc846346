"""The shapes that deriving keeps between drains. Marks and tallies are stored by position: add only at the end."""

from itertools import islice
from typing import Any, Literal

from msgspec import Struct, field

from telemetry.sources.facts import Moment, Stage, Stored, Usage

# Agent, version, environment, and (name, value) of each declared tag.
SeriesLabels = tuple[str, str, str, tuple[tuple[str, str], ...]]
NO_LABELS: SeriesLabels = ("", "", "", ())


class Muted:
    """Bits of `Event.muted`, at most eight. Plain integers, since the drain tests them for every event."""

    USAGE = 1  # A descendant span reports usage.
    ERROR = 2  # A descendant span reports the error.
    RESTATED = 4  # Another account of the same call is counted instead.
    SPAN = 8  # This opened a span that a later event holds whole.


class Mark(Stored):
    """What one event contributes to its turn."""

    at: int
    seq: int
    # For an OTLP span. It orders marks with equal `at` the same way whichever arrived first.
    span_key: int | None
    end: float
    moment: Moment | None = None
    stages: tuple[Stage, ...] = ()
    usage: Usage | None = None
    error: str | None = None
    # How many marks this one stands for, in a turn too long to keep them all.
    summarises: int = 0


class TurnRow(Struct, gc=False):
    """The columns of a `Turn`."""

    run_id: int
    at: int
    ts: float
    followed_at: float | None
    wait_ms: float | None
    caller_follows: bool
    counted: bool
    unanswered: bool
    interrupted: bool
    packed_marks: bytes


class Tally(Stored):
    """A run's running figures. Every part is bounded, so that an event costs the same in a run of any length."""

    # Metric: [count, sum, highest].
    measures: dict[str, list[float]] = field(default_factory=dict)
    # Name: (rank, value).
    labels: dict[str, tuple[int, str]] = field(default_factory=dict)
    gauges: dict[str, tuple[int, float]] = field(default_factory=dict)
    # The labels under which this run is counted in the rollups.
    series_labels: SeriesLabels | None = None
    sources: list[str] = field(default_factory=list)
    first_ts: float | None = None
    last_ts: float | None = None
    # Trace: its earliest start, until its root arrives.
    open_traces: dict[int, float] = field(default_factory=dict)
    rooted_traces: list[int] = field(default_factory=list)
    # Key of a span that has not arrived: the `Muted` bits that its descendants have earned it.
    awaited: dict[int, int] = field(default_factory=dict)
    # (time, status) of the last end event, and of the root span that ended last.
    declared_end: tuple[float, str] | None = None
    root_end: tuple[float, str] | None = None
    reported_duration_ms: float | None = None
    failed: bool = False
    first_fault_ts: float | None = None
    closing_ts: float | None = None
    accounts: list[str] = field(default_factory=list)
    listed: bool = False
    last_turn_failed: bool = False
    # Set while the caller has spoken and not yet heard an answer: (since when, the last stage to finish).
    waiting: tuple[float, str | None] | None = None
    # (`Turn.at`, wait, unanswered) of the latest turns.
    recent_turns: list[tuple[int, float | None, bool]] = field(default_factory=list)
    # (`Event.at`, seq, who, the first of the text) of the latest thing said. It is content: see `Event.line`.
    last_said: tuple[int, int, Literal["user", "agent"], str] | None = None
    # The last event that these figures include.
    derived_seq: int = 0
    # When a lost run was last heard from, which a heartbeat can make later than its last event.
    lost_ts: float | None = None


def keep_latest(bounded: dict[int, Any], most: int) -> None:
    if len(bounded) > most:
        for key in list(islice(bounded, len(bounded) - most)):
            del bounded[key]
