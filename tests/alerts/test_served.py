"""Through a real server, its workers and Chromium."""

import time

import httpx
from standardwebhooks import Webhook

from tests.alerts.support import call
from tests.server import eventually


def test_a_rule_made_on_the_page_brings_a_signed_link_to_the_slow_turn(make_server, receiver, page):
    server = make_server(TURNLIGHT_OUTBOUND_ALLOW=receiver.url.removeprefix("http://")).start()
    tenant = server.new_tenant()
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        client.put("/forwarding", json={"endpoint": receiver.url}, headers=tenant.headers("admin")).raise_for_status()
        slow = call("call/1", time.time() - 5, {}, {"llm": 3000})
        client.post("/internal/telemetry", json=slow, headers=tenant.headers("ingest")).raise_for_status()
        eventually(lambda: client.get("/stats?metric=wait", headers=tenant.headers("read")).json()["series"])

    page.goto(f"{server.url}/dashboard/{tenant.slug}/alerts/new")
    page.fill("[name=login]", tenant.email)
    page.fill("[name=password]", tenant.password)
    page.keyboard.press("Enter")
    page.get_by_text("had enough samples").wait_for()
    page.select_option("[name=metric]", "unanswered")
    assert page.locator("[name=statistic] option").all_inner_texts() == ["count", "rate"]
    page.select_option("[name=metric]", "wait")
    page.fill("[name=min_count]", "2")
    page.get_by_text("would have fired once").wait_for()
    page.fill("[name=webhook_url]", f"{receiver.url}/hook")
    page.get_by_text("Save rule").click()
    secret = page.locator(".alert-secret pre").text_content()

    [hook] = eventually(lambda: [request for request in receiver.requests if request.path == "/hook"])
    data = Webhook(secret).verify(hook.body, dict(hook.headers))["data"]
    assert data["stage"] == "llm_ttft"
    page.goto(data["worst_runs"][0]["url"])
    assert "3.2 s" in page.locator("#turn-2").inner_text()
    [export] = eventually(lambda: [request for request in receiver.requests if request.path == "/v1/traces"])
    assert len(export.traces.resource_spans[0].scope_spans[0].spans) == 9
