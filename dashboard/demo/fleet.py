"""The demo's agents, their releases and what goes wrong for them."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Release:
    """Stage times are medians, in milliseconds."""

    agent: str
    version: str
    llm: str
    stt_ms: float
    eou_ms: float
    llm_ms: float
    tts_ms: float
    stt: str = "nova-3"
    tts: str = "tts-1"
    sends_spans: bool = False


@dataclass(frozen=True)
class Agent:
    share: float
    before: Release
    after: Release
    # How far back in the history `after` came out, as a share of one day.
    released_ago: float


_ORDERS = Release("order-support", "2.3.1", "gpt-4.1-mini", stt_ms=150, eou_ms=210, llm_ms=340, tts_ms=140)
_CLINIC = Release("clinic-booking", "1.8.0", "claude-haiku-4-5", 190, 150, 390, 150, sends_spans=True)
_BILLING = Release("billing-line", "0.9.4", "gpt-4o-mini", 140, 190, 310, 260)
_TRAVEL = Release("travel-desk", "3.1.0", "gemini-2.5-flash", 210, 230, 330, 170)

SLOW_RELEASE = replace(_ORDERS, version="2.4.0", llm="gpt-4.1", llm_ms=860)
AGENTS = (
    Agent(0.42, _ORDERS, SLOW_RELEASE, released_ago=0.35),
    # One release that changes nothing and one that helps, so that Compare has all three answers to give.
    Agent(0.25, _CLINIC, replace(_CLINIC, version="1.8.1"), released_ago=0.6),
    Agent(0.18, _BILLING, replace(_BILLING, version="1.0.0", tts_ms=130), released_ago=0.8),
    Agent(0.15, _TRAVEL, _TRAVEL, released_ago=0),
)
CUSTOMERS = {"acme": 5, "bluebird": 3, "cobalt": 2, "driftwood": 1}
ENVIRONMENTS = {"production": 12, "staging": 1}

# For each stage, this gives the share of turns in which it fails, and its error messages.
FAULTS = {
    "llm": (
        0.006,
        ("Rate limit reached (request req_{token}); try again in {number} ms", "Upstream timed out after {number} ms"),
    ),
    "tts": (0.003, ("Speech socket closed with code 1011 (context {token})",)),
    "tool": (0.03, ("Backend returned 503 for {order} (trace {token})",)),
}
DROPPED_LINE = "Media stream {token} dropped: no packets for {number} ms"
GAVE_UP = "The caller hung up after a failure"
APOLOGY = "Sorry, I can't reach that system right now. Let me try again."
STILL_THERE = "Hello? Are you still there?"
