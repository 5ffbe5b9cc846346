"""The AITP playground, which posts JSON events to our own route."""

from telemetry.sources.aitp import narration, reading
from telemetry.sources.facts import Family
from telemetry.sources.source import Adapter, Source

SOURCE = Source(
    name=reading.NAME,
    title="AITP",
    events=Adapter(reading.claims, reading.read),
    narrate=narration.line,
    metric_labels={"aitp.llm": "LLM call"},
    families=reading.FAMILIES,
    active_gauge=Family("aitp_runs_active", "AITP scenario runs going on now."),
)
