from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from tenants import audit
from tenants.access import access_for_key, access_for_user, still_allowed
from tenants.keys import create_key, revoke_keys
from tenants.members import set_role
from tenants.models import AuditEntry, Key, Role, User
from tests.tenants.people import browser_of

PAST = timezone.now() - timedelta(seconds=1)


def change_password(team, _):
    team.member.set_password("another long password")
    team.member.save()


ENDINGS = {
    "removal": lambda team, _: set_role(team.access, team.member, None),
    "sign-out": lambda _, browser: browser.post("/accounts/logout/"),
    "session expiry": lambda *_: Session.objects.update(expire_date=PAST),
    "deactivation": lambda *_: User.objects.update(is_active=False),
    "new password": change_password,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_open_stream_loses_its_access(team, ending, django_assert_num_queries):
    browser = browser_of(team.member)
    access = access_for_user(User.objects.get(pk=team.member.pk), "acme", browser.session.session_key)
    with django_assert_num_queries(1):
        assert still_allowed(access) == access
    ENDINGS[ending](team, browser)
    assert still_allowed(access) is None


def test_a_lowered_role_is_seen_by_an_open_stream(team):
    access = access_for_user(team.member, "acme")
    set_role(team.access, team.member, Role.VIEWER)
    assert access.sees_content
    assert not still_allowed(access).sees_content


def test_a_person_has_a_role_in_each_tenant(team):
    set_role(team.access, team.outsider, Role.VIEWER)
    assert [access_for_user(team.outsider, slug).role for slug in ("acme", "other")] == ["viewer", "admin"]
    assert access_for_user(team.admin, "other") is None
    assert access_for_user(team.admin, "ac\0me") is None


@pytest.mark.parametrize("ending", ["revoked", "expired"])
def test_a_key_stops_working(team, ending):
    secret = create_key(team.access, "read", expires_at=timezone.now() + timedelta(days=1))
    access = access_for_key(secret)
    assert still_allowed(access).role == "member"
    if ending == "revoked":
        revoke_keys(team.access, Key.objects.all())
    else:
        Key.objects.update(expires_at=PAST)
    assert access_for_key(secret) is None
    assert still_allowed(access) is None


def test_only_the_start_of_a_key_is_stored(team):
    secret = create_key(team.access, "admin")
    stored = str([*Key.objects.values(), *AuditEntry.objects.values()])
    assert secret[:9] in stored
    assert secret[9:] not in stored


def test_last_use_is_written_once_a_minute(team, django_assert_num_queries):
    secret = create_key(team.access, "ingest")
    access_for_key(secret)
    with django_assert_num_queries(1):
        access_for_key(secret)
    Key.objects.update(last_used_at=PAST - timedelta(minutes=2))
    access_for_key(secret)
    assert Key.objects.get().last_used_at > PAST


def test_audit_entries_hold_no_ids_of_callers(team):
    audit.record(team.access, "caller.erased", user_id="+14155550123", run_id="sip-4155550123", runs=2)
    entry = AuditEntry.objects.get(action="caller.erased")
    assert (entry.actor, entry.details["runs"]) == ("admin@example.com", 2)
    assert "4155550123" not in str(entry.details)
    assert audit.hash_in(entry.details["run_id"]) == team.tenant.hash("sip-4155550123")


def test_a_page_that_refreshes_itself_is_one_view(team):
    member = access_for_user(team.member, "acme")
    for access, run_id in [(member, "a"), (member, "a"), (member, "b"), (team.access, "a")]:
        audit.record(access, "run.viewed", run_id=run_id)
    assert team.actions().count("run.viewed") == 3
    AuditEntry.objects.update(at=PAST - audit.REPEATED_VIEW_WINDOW)
    audit.record(member, "run.viewed", run_id="a")
    assert team.actions().count("run.viewed") == 4
