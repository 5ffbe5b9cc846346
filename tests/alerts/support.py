import time

from alerts import deliveries, evaluation, rules
from alerts.models import Rule
from tenants.access import Access
from tenants.models import Role

SECRET_WORDS = "pineapple marmalade"
# The start of a recent minute.
NOW = time.time() // 60 * 60 - 600


def admin_of(tenant):
    return Access(tenant, Role.ADMIN)


def make_rule(tenant, **fields):
    defaults = {"name": "Slow", "metric": "wait", "statistic": "p95", "above": 1500, "window_seconds": 60}
    if "metric" in fields:
        del defaults["statistic"], defaults["above"]
    return rules.create_rule(admin_of(tenant), defaults | fields)


def call(run_id, ts, *turns, end="run.complete", **labels):
    """Each turn gives its stage times, and they add up to its wait."""
    events = [{"type": "run.started", "agent": "desk", **labels}]
    for turn in turns:
        stages = {"stt": 100, "llm": 400, "tts": 150} | turn
        events += [
            {"type": "message", "role": "user", "text": SECRET_WORDS},
            {"type": "metrics.stt", "stt_latency": stages["stt"]},
            {"type": "metrics.llm", "llm_ttft": stages["llm"]},
            {"type": "metrics.tts", "ttfb": stages["tts"]},
            {"type": "metrics.turn", "wait_ms": sum(stages.values())},
            {"type": "message", "role": "assistant", "text": SECRET_WORDS},
        ]
    events += [{"type": end}] if end else []
    return [{"run_id": run_id, "ts": ts + n / 100, **event} for n, event in enumerate(events)]


def deliver():
    while delivery := deliveries.claim():
        deliveries.attempt(delivery)


def evaluate(rule, *times):
    for now in times:
        evaluation.evaluate(Rule.objects.get(pk=rule.pk), now)
        deliver()
    rule.refresh_from_db()


def said(receiver):
    return [request.json["type"].removeprefix("alert.") for request in receiver.requests]
