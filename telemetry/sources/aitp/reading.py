"""The AITP playground's events, from its agents and its runner. A null field is an absent one."""

from collections.abc import Iterator
from typing import NamedTuple

from telemetry.sources import own
from telemetry.sources.facts import Count, Family, Fields, Pairing, Reading, Span
from telemetry.sources.values import digest, error_text, first, labels, name, notes

NAME = "aitp"
TOPICS = ("agent.", "oidc.", "trust.", "handshake.", "manifest.", "delegation.", "tct.", "revocation.", "identity.",
          "session.bundle.", "spki.", "step.", "capability.", "llm.", "cp.")  # fmt: skip
# Other senders may use the same topics, so an event must also have one of the playground's own fields.
IDENTIFYING_FIELDS = frozenset({"agent_id", "step_id", "initiator", "target", "peers", "result", "scenario_ref",
                                "delivery_id", "session_id", "jti"})  # fmt: skip
OTHER_ERRORS = ("delegation.rejected", "step.unexpected_status", "llm.refused")
WARNINGS = ("llm.quota_exceeded", "revocation.degraded_serve")


class Edge(NamedTuple):
    """One side of a span: its kind, and the fields whose values both sides share."""

    kind: str
    keys: tuple[str, ...]


_PROBE, _LLM = Edge("probe", ("target", "capability")), Edge("llm", ("agent_id", "task"))
STARTS = {
    "agent.spawning": Edge("agent", ("agent_id",)),
    "trust.establishing": Edge("trust", ("initiator", "target")),
    "handshake.started": Edge("handshake", ("session_id",)),
    "step.started": Edge("step", ("step_id",)),
    "llm.started": _LLM,
    "delegation.issuing": Edge("delegate", ("initiator",)),
    "delegation.redeeming": Edge("redeem", ("initiator",)),
    "step.probing_no_trust": _PROBE,
    "step.probing_with_held_tct": _PROBE,
    "step.fault_injected": Edge("fault", ("step_id",)),
    "cp.enroll_started": Edge("enroll", ("step_id",)),
}
ENDS = {
    "agent.ready": STARTS["agent.spawning"],
    "trust.established": STARTS["trust.establishing"],
    "handshake.complete": STARTS["handshake.started"],
    "handshake.failed": STARTS["handshake.started"],
    "step.complete": STARTS["step.started"],
    **dict.fromkeys(("llm.complete", "llm.failed", "llm.refused"), _LLM),
    "delegation.issued": Edge("delegate", ("agent_id",)),
    "delegation.redeemed": Edge("redeem", ("agent_id",)),
    "delegation.rejected": Edge("redeem", ("agent_id",)),
    **dict.fromkeys(("step.access_denied", "step.unexpected_status"), _PROBE),
    "step.fault_complete": STARTS["step.fault_injected"],
    "cp.enroll_complete": STARTS["cp.enroll_started"],
}

FAMILIES = (
    Family("aitp_runs", "Scenario runs that ended.", ("status",)),
    Family("aitp_runs_refused", "Scenario runs that failed before they started.", ("code",)),
    Family("aitp_handshakes", "Handshakes that the runner saw established, or an agent saw fail.", ("outcome",)),
    Family("aitp_handshakes_answered", "Handshakes completed by their responder. Needs no runner."),
    Family("aitp_tcts_issued", "Trust tokens issued by a handshake or a redeemed delegation."),
    Family("aitp_delegations", "Delegations issued, redeemed and rejected.", ("outcome",)),
    Family("aitp_revocations", "Tokens revoked.", ("source",)),
    Family("aitp_key_rotations", "Identity keys rotated."),
    Family("aitp_step_outcomes", "Scenario steps by outcome.", ("outcome",)),
    Family("aitp_capability_calls", "Probes of a capability by outcome.", ("outcome",)),
    Family("aitp_llm_calls", "Model calls begun, the stub model's included."),
    Family("aitp_llm_quota_exceeded", "Reports that a model quota ran out."),
)
_DENIED = (Count("aitp_step_outcomes", ("denied",)),)
COUNTS = {
    **{kind: (Count("aitp_runs", (status,)),) for kind, status in own.ENDINGS.items()},
    "trust.established": (Count("aitp_handshakes", ("established",)), Count("aitp_tcts_issued")),
    **dict.fromkeys(("handshake.failed", "trust.failed"), (Count("aitp_handshakes", ("failed",)),)),
    "delegation.issued": (Count("aitp_delegations", ("issued",)),),
    "delegation.rejected": (Count("aitp_delegations", ("rejected",)),),
    "tct.revoked": (Count("aitp_revocations", ("local",)),),
    "revocation.published": (Count("aitp_revocations", ("cp",)),),
    "step.access_denied": _DENIED,
    "step.unexpected_status": _DENIED,
    "step.skipped": (Count("aitp_step_outcomes", ("skipped",)),),
    "llm.started": (Count("aitp_llm_calls"),),
    "llm.quota_exceeded": (Count("aitp_llm_quota_exceeded"),),
}


def claims(fields: Fields) -> bool:
    kind = fields.get("type")
    if type(kind) is not str:
        return False
    return "scenario_ref" in fields or (kind.startswith(TOPICS) and not IDENTIFYING_FIELDS.isdisjoint(fields))


def read(fields: Fields) -> Reading:
    reading = own.read(fields, NAME)
    facts, kind = reading.facts, reading.facts.type
    if kind == "run.started":
        scenario, _, version = (name(fields.get("scenario_ref")) or "").partition("@")
        facts.labels += labels(3, agent=scenario, version=version)
    elif kind == "run.failed":
        reading.count_if_first = Count("aitp_runs_refused", (name(fields.get("code")) or "unknown",))
    elif kind.startswith(TOPICS):
        facts.labels = labels(0, agent=fields.get("agent_id"))
        facts.model, facts.provider = name(fields.get("model")), name(fields.get("provider"))
        facts.notes = (("warning", kind),) if kind in WARNINGS else notes(fields, "cause", "code")
        if kind.endswith((".failed", "_failed")) or kind in OTHER_ERRORS:
            facts.error = kind.partition(".")[0]
            reading.error_text = error_text(first(fields, ("error", "detail", "reason", "cause", "notes", "body")))
        _pair(fields, reading)
    reading.counts = (*COUNTS.get(kind, ()), *_counts_of_one_side(kind, fields))
    return reading


def _pair(fields: Fields, reading: Reading) -> None:
    facts, kind = reading.facts, reading.facts.type
    if (edge := STARTS.get(kind)) and (key := _key(edge, fields)):
        # A redemption is completed by the holder, but rejected by its target.
        keys = (key, f"rejected\n{name(fields.get('target'))}") if edge.kind == "redeem" else (key,)
        facts.span = Span(_title(edge, fields), reading.ts, None, digest(f"{key}{reading.ts}"), own.RUN_SPAN_ID)
        reading.pairing = Pairing("start", keys, f"aitp.{edge.kind}")
    elif (edge := _end_edge(kind, fields)) and (key := _key(edge, fields)):
        if kind == "delegation.rejected":
            key = f"rejected\n{name(fields.get('agent_id'))}"
        facts.span = Span(edge.kind, outcome=kind.rpartition(".")[2].removeprefix("fault_").removeprefix("enroll_"))
        reading.pairing = Pairing("end", (key,), f"aitp.{edge.kind}")


def _end_edge(kind: str, fields: Fields) -> Edge | None:
    """Both parties report a handshake and a redemption, and only one of them ends its span."""
    if (kind, fields.get("role")) in (("handshake.complete", "initiator"), ("delegation.redeemed", "issuer")):
        return None
    return _PROBE if kind == "step.complete" and fields.get("step_id") is None else ENDS.get(kind)


def _key(edge: Edge, fields: Fields) -> str | None:
    values = [name(fields.get(key)) or "" for key in edge.keys]
    return "\n".join((edge.kind, *values)) if any(values) else None


def _title(edge: Edge, fields: Fields) -> str:
    if edge.kind in ("trust", "delegate", "redeem"):
        subject = " → ".join(name(fields.get(key)) or "?" for key in ("initiator", "target"))
    else:
        keys = ("agent_id",) if edge.kind == "handshake" else edge.keys
        subject = " ".join(value for _, value in notes(fields, *keys))
    return name(f"{edge.kind} {subject}".strip()) or edge.kind


def _counts_of_one_side(kind: str, fields: Fields) -> Iterator[Count]:
    """Counts only one report of what is reported twice: by both parties, by runner and agent, or as probe and step."""
    if kind == "delegation.redeemed" and fields.get("role") == "issuer":
        yield from (Count("aitp_delegations", ("redeemed",)), Count("aitp_tcts_issued"))
    elif kind == "handshake.complete" and fields.get("role") == "responder":
        yield Count("aitp_handshakes_answered")
    elif kind == "identity.key.rotated" and "step_id" in fields:
        yield Count("aitp_key_rotations")
    elif kind == "step.complete" and fields.get("step_id") is not None:
        yield Count("aitp_step_outcomes", ("complete",))
    if ENDS.get(kind) in (_PROBE, ENDS["step.complete"]) and fields.get("capability") is not None:
        yield Count("aitp_capability_calls", ("success" if kind == "step.complete" else "denied",))
