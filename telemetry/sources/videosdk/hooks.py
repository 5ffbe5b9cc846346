"""The hooks with which a VideoSDK pipeline marks a turn."""

from telemetry.sources import own
from telemetry.sources.facts import Fields, Moment, Reading, Reply, Synthesis
from telemetry.sources.values import is_true, text
from telemetry.sources.videosdk.spans import NAME

# Our client adds `agent_audio_start`, for first audio that ends no wait, and `awaiting_audio`.
HOOKS = ("user_turn_start", "user_turn_end", "agent_turn_start", "agent_audio_start", "agent_turn_end")


def claims(fields: Fields) -> bool:
    kind = fields.get("type")
    return kind in HOOKS or (kind == "llm" and "text" in fields)


def read(fields: Fields) -> Reading:
    reading = own.read_envelope(fields, NAME)
    facts, words = reading.facts, text(fields.get("text"))
    facts.account = "first"
    if facts.type == "user_turn_start":
        # Despite its name, this hook follows the turn's STT and EOU metrics, and holds the final transcript.
        reading.user_text, facts.moment = words, Moment("message")
    elif facts.type == "llm" and words:
        reading.agent_text, facts.moment = words, Moment(reply=Reply.GIVEN)
    elif facts.type == "agent_turn_start" and is_true(fields.get("awaiting_audio")):
        facts.moment = Moment(synthesis=Synthesis.CERTAIN)
    elif facts.type == "agent_audio_start":
        facts.moment = Moment(audible=True)
    elif facts.type == "agent_turn_end":
        # This hook comes with `metrics.tts` if there was audio. A reply cut off while it plays has neither.
        facts.moment = Moment(synthesis=Synthesis.IF_CASCADE)
    return reading
