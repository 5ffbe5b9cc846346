"""JSON, signed as the Standard Webhooks specification says."""

from datetime import UTC, datetime

import msgspec
from standardwebhooks import Webhook

from alerts.models import Delivery
from alerts.notices import Link, Notice, rule_url
from common import outbound
from tenants.vault import unseal_text

RULE_FIELDS = ("id", "name", "metric", "statistic", "above", "below", "window_seconds", "min_count", "filters")


def send(delivery: Delivery, notice: Notice, links: list[Link]) -> outbound.Reply:
    rule = delivery.rule
    data = {
        "tenant": rule.tenant.slug,
        "alert": {name: getattr(rule, name) for name in RULE_FIELDS},
        "state": notice.kind,
        "value": notice.value,
        "count": notice.count,
        "stage": notice.stage,
        "title": notice.title,
        "text": " ".join(notice.lines),
        "worst_runs": [link._asdict() for link in links],
        "url": rule_url(rule),
    }
    event = {"type": f"alert.{notice.kind}", "timestamp": datetime.fromtimestamp(notice.at, UTC), "data": data}
    body = msgspec.json.encode(event)
    message_id, now = f"msg_{delivery.message_id.hex}", datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(rule.secret).sign(message_id, now, body.decode()),
    }
    return outbound.post(unseal_text(rule.sealed_webhook_url), body, headers)
