import pytest
from django.db import connection
from standardwebhooks import Webhook

from alerts import rules
from alerts.models import Rule
from tenants.models import Key
from tests.alerts.support import NOW, call, make_rule

RULE = {"name": "Slow", "metric": "wait", "statistic": "p95", "above": 1500, "window_seconds": 60, "min_count": 5}


@pytest.fixture
def ask(client, tenant):
    def ask(method, path, body=None, scope="admin", tenant=tenant):
        headers = {"Authorization": f"Bearer {Key.issue(tenant, scope)}"}
        return getattr(client, method)(path, body or {}, content_type="application/json", headers=headers)

    return ask


def test_a_rule_is_made_tested_changed_muted_and_deleted(ask, tenant, receiver):
    made = ask("post", "/alerts", RULE | {"webhook_url": f"{receiver.url}/secret-path"})
    assert (made.status_code, {name: made.json()[name] for name in RULE}) == (201, RULE)
    path = f"/alerts/{made.json()['id']}"

    assert [row["outcome"] for row in ask("post", f"{path}/test").json()["deliveries"]] == ["delivered"]
    [request] = receiver.requests
    Webhook(made.json()["secret"]).verify(request.body, dict(request.headers))
    assert ask("get", f"{path}/deliveries").json()["deliveries"][0]["kind"] == "test"
    assert ask("post", f"{path}/secret").json()["secret"] != made.json()["secret"]

    changed = ask("patch", path, {"metric": "score.csat", "statistic": None, "below": 4, "agent": "desk"}).json()
    assert (changed["condition"], changed["above"]) == ("Score csat mean below 4 over 1 min", None)
    assert ask("get", "/alerts").json() == {"alerts": [changed]}
    assert changed["destinations"] == [{"channel": "webhook", "target": receiver.url}]
    assert ask("patch", path, {"webhook_url": None, "agent": None}).json()["destinations"] == []

    assert ask("post", f"{path}/mute", {"seconds": 60}).json()["muted_until"] > NOW
    assert ask("delete", f"{path}/mute").json()["muted"] is False
    assert ask("delete", path).status_code == 204
    assert ask("get", path).json()["error"]["code"] == "alert_not_found"
    assert [entry.action.removeprefix("alert.") for entry in tenant.audit_entries.order_by("pk")] == [
        *("created", "tested", "secret_replaced", "changed", "changed", "muted", "unmuted", "deleted")
    ]


def test_urls_headers_and_secrets_are_in_no_table_or_later_reply(ask, receiver):
    url = f"{receiver.url}/secret-path"
    made = ask("post", "/alerts", RULE | {"webhook_url": url, "slack_url": url}).json()
    ask("post", f"/alerts/{made['id']}/test")
    assert ask("put", "/forwarding", {"endpoint": url, "headers": {"X-Key": "secret-header"}}).json()["enabled"]
    seen = ask("get", "/alerts").text + ask("get", "/forwarding").text
    with connection.cursor() as cursor:
        for table in ("alerts_rule", "alerts_delivery", "forwarding_forwarder", "tenants_auditentry"):
            cursor.execute(f"SELECT * FROM {table}")
            seen += repr(cursor.fetchall())
    assert "X-Key" in seen
    assert not any(secret in seen for secret in ("secret-path", "secret-header", made["secret"]))


@pytest.mark.parametrize(
    ("method", "suffix", "least"),
    [
        ("get", "", "metrics"),
        ("get", "/deliveries", "metrics"),
        ("patch", "", "admin"),
        ("post", "/mute", "admin"),
        ("delete", "/mute", "admin"),
        ("post", "/secret", "admin"),
        ("post", "/test", "admin"),
        ("delete", "", "admin"),
    ],
)
def test_a_rule_is_hidden_from_outsiders_and_changed_only_by_admins(
    ask, tenant, other_sender, receiver, method, suffix, least
):
    path = f"/alerts/{make_rule(tenant, webhook_url=receiver.url).pk}{suffix}"
    assert ask(method, path, tenant=other_sender.tenant).status_code == 404
    assert ask(method, path, scope="read" if least == "admin" else "ingest").status_code == 403
    allowed = ask(method, path, scope=least)
    assert allowed.status_code in (200, 204)
    assert least == "admin" or receiver.url not in allowed.text


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"metric": "wiat"}, "`metric`"),
        ({"metric": ""}, "`metric`"),
        ({"statistic": "rate"}, "`statistic`"),
        ({"above": None}, "`above`"),
        ({"below": 3}, "`above`"),
        ({"metric": "error_rate", "statistic": "rate", "above": 5}, "0.05"),
        ({"window_seconds": 0}, "`window_seconds`"),
        ({"name": "two\nlines"}, "`name`"),
        ({"name": "x" * 101}, "`name`"),
        ({"agent": "a\0"}, "`agent`"),
        ({"agnet": "desk"}, "agnet"),
        ({"tags": {"plan": "gold"}}, "not declared"),
        ({"emails": ["ann@example.com"]}, "EMAIL_URL"),
        ({"emails": ["ann@example.com\nBcc: eve@example.com"]}, "`emails`"),
        ({"webhook_url": "hooks.test"}, "`webhook_url`"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(ask, change, named):
    reply = ask("post", "/alerts", RULE | change)
    assert (reply.status_code, Rule.objects.count()) == (400, 0)
    assert named in reply.json()["error"]["message"]


def test_an_unlisted_local_url_is_refused_everywhere(ask, receiver, settings):
    settings.OUTBOUND_ALLOW = []
    replies = [ask("post", "/alerts", RULE | {field: receiver.url}) for field in ("webhook_url", "slack_url")]
    for reply in (*replies, ask("put", "/forwarding", {"endpoint": receiver.url})):
        assert "TURNLIGHT_OUTBOUND_ALLOW" in reply.json()["error"]["message"]
    assert receiver.connections == 0


def test_a_tenant_has_a_limit_of_rules(ask, monkeypatch):
    monkeypatch.setattr(rules, "MAX_RULES", 1)
    assert [ask("post", "/alerts", RULE).status_code for _ in range(2)] == [201, 400]


def test_a_rule_can_be_previewed_without_being_saved(ask, sender):
    sender.post(call("slow", NOW - 3600, *[{"llm": 3000}] * 5))
    [episode] = ask("post", "/alerts/preview", RULE).json()["episodes"]
    assert (episode["start"], Rule.objects.count()) == (NOW - 3540, 0)
