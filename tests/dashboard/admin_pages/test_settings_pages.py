import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from runs.models import Run, RunName
from tenants import audit
from tenants.access import access_for_key, access_for_user
from tenants.keys import create_key
from tenants.members import invite
from tenants.models import AuditEntry, Key
from tests.dashboard.open_pages import shown_on
from tests.tenants.people import browser_of, key_on

GENERAL = {"name": "Acme", "lost_after_seconds": 300, "declared_tags": ""}


@pytest.fixture
def admin(team):
    return browser_of(team.admin)


def test_account_pages_keep_the_menu_of_the_persons_role(team, admin):
    link = f'href="{team.url("settings/")}"'
    assert link in admin.get("/accounts/password/change/").text
    as_member = browser_of(team.member).get("/accounts/password/change/").text
    assert link not in as_member
    assert f'href="{team.url("runs")}"' in as_member


def test_general_settings_are_saved_and_audited(team, admin):
    admin.post(team.url("settings/"), GENERAL | {"lost_after_seconds": 60, "declared_tags": " plan,region , plan,"})
    team.tenant.refresh_from_db()
    changes = {"lost_after_seconds": 60, "declared_tags": ["plan", "region"]}
    assert {name: getattr(team.tenant, name) for name in changes} == changes
    assert AuditEntry.objects.get(action="settings.changed").details == changes
    assert 'value="plan, region"' in admin.get(team.url("settings/")).text


@pytest.mark.parametrize(
    "wrong", [{"declared_tags": "a,b,c,d"}, {"lost_after_seconds": 0}, {"lost_after_seconds": 2**40}, {"name": "a\0"}]
)
def test_a_wrong_setting_is_explained_and_not_saved(team, admin, wrong):
    assert list(admin.post(team.url("settings/"), GENERAL | wrong).context["form"].errors) == list(wrong)
    assert "settings.changed" not in team.actions()


def test_a_form_from_another_site_is_refused(team):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(team.admin)
    form = GENERAL | {"name": "Renamed"}
    token = {"csrfmiddlewaretoken": str(browser.get(team.url("settings/")).context["csrf_token"])}
    assert browser.post(team.url("settings/"), form).status_code == 403
    assert (
        browser.post(team.url("settings/"), form | token, headers={"origin": "http://else.example"}).status_code == 403
    )
    assert browser.post(team.url("settings/"), form | token).status_code == 302


def test_an_admin_makes_another_tenant_but_cannot_take_one(team, admin):
    assert "already exists" in admin.post(team.url("settings/new-tenant"), {"name": "Mine", "slug": "other"}).text
    assert access_for_user(team.admin, "other") is None
    assert admin.post(team.url("settings/new-tenant"), {"name": "EU", "slug": "eu"}).url == "/dashboard/eu/connect"
    assert access_for_user(team.admin, "eu").is_admin


def test_a_key_is_shown_once_and_can_be_revoked(team, admin):
    made = admin.post(team.url("settings/keys"), {"name": "<b>Grafana</b>", "scope": "metrics", "days": 30})
    waiting = str(dict(admin.session))
    secret = key_on(admin.get(made.url))
    assert secret not in waiting
    again = admin.get(made.url)
    assert key_on(again) is None
    assert "&lt;b&gt;Grafana" in again.text
    key = access_for_key(secret).key
    assert (key.scope, key.created_by) == ("metrics", team.admin)
    assert timedelta(days=29) < key.expires_at - timezone.now() <= timedelta(days=30)
    admin.post(team.url(f"settings/keys/{key.pk}/revoke"))
    assert access_for_key(secret) is None


def test_roles_change_and_members_leave_but_the_last_admin_stays(team, admin):
    def post(user, action, **form):
        url = team.url(f"settings/members/{user.memberships.get().pk}/{action}")
        return admin.post(url, form | shown_on(admin.get(team.url("settings/members")), url), follow=True)

    post(team.viewer, "role", role="member")
    post(team.member, "remove")
    assert post(team.viewer, "role", role="owner").status_code == 400
    assert "last admin" in post(team.admin, "remove").text
    assert "last admin" in post(team.admin, "role", role="member").text
    assert [team.role_of(f"{name}@example.com") for name in ("viewer", "member", "admin")] == ["member", None, "admin"]


def test_another_tenants_objects_cannot_be_reached_through_ones_own(team):
    create_key(team.access, "read")
    invite(team.access, "member")
    outsider, member = browser_of(team.outsider), team.member.memberships.get().pk
    for path in (
        f"keys/{Key.objects.get().pk}/revoke",
        f"invitations/{team.tenant.invitations.get().pk}/withdraw",
        f"members/{member}/role",
        f"members/{member}/remove",
    ):
        assert outsider.post(f"/dashboard/other/settings/{path}", {"role": "viewer"}).status_code == 404
        assert browser_of(team.admin).post(team.url(f"settings/{path}"), {"role": "viewer"}).status_code == 302


def test_the_audit_log_pages_through_every_entry_once(team, admin):
    at = timezone.now()
    entries = (AuditEntry(tenant=team.tenant, at=at, action="rule.added", details={"n": f"#{n}#"}) for n in range(120))
    AuditEntry.objects.bulk_create(entries)
    audit.record(team.other, "rule.added", n="#999#")
    seen, query = [], {"q": "Rule added"}
    for _ in range(3):
        page = admin.get(team.url("settings/audit"), query)
        seen += map(int, re.findall(r"#(\d+)#", page.text))
        query["before"] = page.context["older"]
    assert (seen, query["before"]) == (list(reversed(range(120))), None)


@pytest.mark.parametrize("query", [{"q": "(\\[*"}, {"q": "\0"}, {"q": "航班²"}, {"before": "x"}, {"before": 10**30}])
def test_the_audit_log_takes_any_search(team, admin, query):
    assert admin.get(team.url("settings/audit"), query).status_code == 200


def test_the_audit_log_names_a_run_only_while_it_is_stored(team, admin):
    run = Run.objects.create(tenant=team.tenant, name="call-77", arrived_at=0, seen_at=0, created_at=0)
    RunName.objects.create(tenant=team.tenant, key=team.tenant.hash("call-77"), run=run)
    audit.record(team.access, "run.viewed", run_id="call-77")
    assert "call-77" in admin.get(team.url("settings/audit")).text
    RunName.objects.update(run=None)
    assert "call-77" not in admin.get(team.url("settings/audit")).text
    assert "Run viewed" in admin.get(team.url("settings/audit"), {"q": "call-77"}).text
