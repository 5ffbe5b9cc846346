"""What a run's measurements say about the sound that its caller heard."""

from dataclasses import dataclass

from dashboard import formats
from dashboard.vocabulary import format_of
from runs.queries.events import Measure, RunMeasures

# Two accounts of the same gaps, the better first.
GAPS = ("parlora.gap", "parlora.playout_gap")
# Label, and whether more than none is a fault.
GAUGES = {"parlora.starvations": ("Starvations", True), "parlora.quiet_refills": ("Quiet refills", False)}
SUMS = {
    "parlora.audio.received": ("Audio received", False),
    "parlora.audio.rejected_bytes": ("Bytes rejected", True),
    "parlora.discarded": ("Audio discarded", False),
    "parlora.discarded_bytes": ("Bytes discarded", False),
    "parlora.audio.silence_bytes": ("Bytes of silence added", False),
}


@dataclass(frozen=True)
class AudioHealth:
    # Label, figure, and whether it is a fault.
    totals: list[tuple[str, str, bool]]
    timings: list[tuple[str, Measure]]


def is_audio(metric: str) -> bool:
    return metric.startswith(("parlora.audio.", *GAPS, *SUMS))


def audio_health(found: RunMeasures) -> AudioHealth:
    measures, gauges = found["measures"], found["gauges"]
    gap = next((name for name in GAPS if name in measures), None)
    totals = []
    if gap:
        totals.append(("Playback gaps", f"{measures[gap]['count']:,} ({formats.duration(measures[gap]['sum'])})", True))
    for name, (label, is_fault) in GAUGES.items():
        if name in gauges:
            totals.append((label, formats.number(gauges[name]), is_fault and gauges[name] > 0))
    for name, (label, is_fault) in SUMS.items():
        if name in measures:
            totals.append((label, format_of(name)(measures[name]["sum"]), is_fault and measures[name]["sum"] > 0))
    shown = ("parlora.audio.", gap or GAPS[0])
    return AudioHealth(totals, [pair for pair in measures.items() if pair[0].startswith(shown) and pair[0] not in SUMS])
