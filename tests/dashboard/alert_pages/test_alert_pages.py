import time

import pytest

from alerts.models import Rule
from forwarding.models import Forwarder
from forwarding.sender import headers_of
from tenants.vault import unseal_text
from tests.alerts.support import NOW, call, make_rule
from tests.conftest import Sender
from tests.dashboard.open_pages import press
from tests.tenants.people import browser_of

FORM = {"name": "Errors", "metric": "error_rate", "statistic": "rate", "side": "above", "threshold": "7",
        "window_seconds": "300", "min_count": "10"}  # fmt: skip


def test_an_admin_makes_edits_tests_mutes_and_deletes_a_rule(team, receiver):
    admin = browser_of(team.admin)
    assert "?from=slow" in admin.get(team.url("alerts/")).text
    page = admin.post(team.url("alerts/new"), FORM | {"webhook_url": f"{receiver.url}/secret-path"}, follow=True)
    rule = Rule.objects.get()
    url = team.url(f"alerts/{rule.pk}")
    assert (rule.above, rule.secret in page.text) == (0.07, True)
    assert "Runs with errors above 7% over 5 min" in page.text

    editor = admin.get(f"{url}/edit").text
    assert ('value="7"' in editor, "secret-path" in editor + page.text) == (True, False)
    press(admin.get(f"{url}/edit"), "Save rule", metric="no_telemetry")
    assert "Webhook: delivered." in press(admin.get(url), "Send a test").text
    press(admin.get(f"{url}/edit"), "Save rule", **FORM, remove_webhook="on")
    assert "has no destination" in press(admin.get(url), "Send a test").text

    admin.post(f"{url}/mute", {"length": "1 hour"})
    assert Rule.objects.get().muted_until == pytest.approx(time.time() + 3600, abs=600)
    admin.post(f"{url}/mute")
    assert not Rule.objects.get().is_muted
    press(admin.get(url), "Delete")
    assert admin.get(url).status_code == 404


def test_others_see_rules_as_text_and_neither_secrets_nor_controls(team, receiver):
    rule = make_rule(team.tenant, name="<b>bold</b>", agent="<i>it</i>", webhook_url=receiver.url)
    member, outsider = browser_of(team.member), browser_of(team.outsider)
    for path in ("alerts/", f"alerts/{rule.pk}"):
        text = member.get(team.url(path)).text
        assert "&lt;b&gt;bold" in text
        assert not any(hidden in text for hidden in ("<b>", "<i>", rule.secret, receiver.url, "/edit"))
    changes = [f"alerts/{rule.pk}/{action}" for action in ("edit", "test", "mute", "secret", "delete")]
    for path in (*changes, "alerts/new", "settings/forwarding", "settings/forwarding/stop"):
        assert (member.post(team.url(path)).status_code, outsider.post(team.url(path)).status_code) == (403, 404)
    for path in changes:
        assert outsider.post(f"/dashboard/other/{path}").status_code == 404


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"threshold": ""}, "Give one threshold"),
        ({"threshold": "150"}, "could never fire"),
        ({"webhook_url": "hooks"}, "whole URL"),
        ({"min_count": "9" * 30}, "less than or equal"),
    ],
)
def test_a_mistake_is_shown_on_the_form(team, change, message):
    assert message in browser_of(team.admin).post(team.url("alerts/new"), FORM | change).text
    assert not Rule.objects.exists()


def test_the_preview_says_how_often_the_rule_would_have_fired(team):
    Sender(team.tenant).post(call("a", NOW - 30_000, {"llm": 3000}) + call("b", NOW - 3000, {"llm": 1500}))
    admin, url = browser_of(team.admin), team.url("alerts/preview")
    query = {"metric": "wait", "statistic": "p95", "side": "above", "window_seconds": 45}
    said = {1000: "<strong>2 times", 2000: "<strong>once", 5000: "not have fired", "": "Give one threshold"}
    for threshold, words in said.items():
        assert words in admin.get(url, query | {"threshold": threshold}).text


def test_the_list_warns_when_nothing_evaluates_the_rules(team):
    make_rule(team.tenant)
    viewer = browser_of(team.viewer)
    assert "not been evaluated" not in viewer.get(team.url("alerts/")).text
    Rule.objects.update(created_at=NOW, due_at=NOW)
    assert "not been evaluated" in viewer.get(team.url("alerts/")).text


@pytest.mark.parametrize("typed", ["Authorization: Basic YQ==\r\n\r\nX-Team: a", "Authorization=Basic%20YQ==,X-Team=a"])
def test_forwarding_takes_headers_as_vendors_print_them(team, receiver, typed):
    admin, url = browser_of(team.admin), team.url("settings/forwarding")
    page = press(admin.get(url), "Start forwarding", endpoint=receiver.url, headers=typed)
    forwarder = Forwarder.objects.get()
    assert unseal_text(forwarder.sealed_endpoint) == f"{receiver.url}/v1/traces"
    assert headers_of(forwarder) == {"Authorization": "Basic YQ==", "X-Team": "a"}
    assert ("X-Team" in page.text, "YQ==" in page.text) == (True, False)

    Forwarder.objects.update(failures=1, last_error="The receiver answered 401.")
    assert "The receiver answered 401." in admin.get(url).text
    assert "sets Host itself" in press(admin.get(url), "Save", endpoint=receiver.url, headers="Host: x").text
    press(admin.get(url), "Stop forwarding")
    assert not Forwarder.objects.exists()
