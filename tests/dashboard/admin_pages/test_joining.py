import re

import pytest
from django.test import Client
from django.utils import timezone

from tenants.access import access_for_key
from tenants.members import create_tenant, invite
from tenants.models import Invitation, Membership, Tenant, User
from tenants.setup import setup_link_token
from tests.tenants.people import PASSWORD, browser_of, key_on, who

NEWCOMER = {"email": "Ada@example.com", "password": PASSWORD}


def test_the_setup_link_works_once_and_leads_to_a_key_shown_once(quick_sign_in, client):
    link = f"/setup/{setup_link_token()}"
    page = client.post(link, NEWCOMER | {"name": "Front Desk"}, follow=True)
    assert page.redirect_chain == [("/dashboard/front-desk/connect", 302)]
    assert access_for_key(key_on(page)).may_ingest
    assert "Waiting for your first event" in page.text
    assert key_on(client.get("/dashboard/front-desk/connect")) is None

    assert setup_link_token() is None
    assert Client().post(link, NEWCOMER | {"email": "late@example.com", "name": "Late"}).status_code == 404
    assert User.objects.get().email == "ada@example.com"


@pytest.mark.parametrize("token", ["0" * 40, "None", "é"])
def test_a_wrong_setup_link_makes_nobody(quick_sign_in, client, token):
    assert client.post(f"/setup/{token}", NEWCOMER | {"name": "Acme"}).status_code == 404
    assert not User.objects.exists()


@pytest.mark.parametrize(("name", "slugs"), [("Demo", ["demo"]), ("客服", ["demo", "team"])])
def test_the_first_admin_takes_over_tenants_made_by_commands(quick_sign_in, client, name, slugs):
    create_tenant("demo", "demo")
    client.post(f"/setup/{setup_link_token()}", NEWCOMER | {"name": name})
    assert sorted(Membership.objects.filter(role="admin").values_list("tenant__slug", flat=True)) == slugs


def test_a_weak_password_leaves_the_setup_link_usable(quick_sign_in, client):
    page = client.post(f"/setup/{setup_link_token()}", NEWCOMER | {"name": "Acme", "password": "password1"})
    assert "too common" in page.text
    assert setup_link_token()
    assert not Tenant.objects.exists()


def test_an_invitation_link_makes_one_account_with_its_role(team, client):
    page = browser_of(team.admin).post(team.url("settings/members"), {"role": "viewer", "note": "Ada"}, follow=True)
    link = re.search(r"http://testserver/join/[\w-]+", page.text)[0]
    assert "Join Acme" in client.get(link).text
    client.post(link, NEWCOMER)
    assert (who(client), team.role_of("ada@example.com")) == ("ada@example.com", "viewer")
    assert Client().post(link, NEWCOMER | {"email": "late@example.com"}).status_code == 404
    assert not User.objects.filter(email="late@example.com").exists()


def test_a_link_never_proves_an_address(team, client):
    link = f"/join/{invite(team.access, 'admin', 'outsider@example.com')}"
    page = client.post(link, {"email": "OUTSIDER@example.com", "password": "a password of my own"})
    assert "has an account already" in page.text
    assert (who(client), team.role_of("outsider@example.com")) == (None, None)


def test_someone_with_an_account_joins_only_by_saying_so(team):
    link, browser = f"/join/{invite(team.access, 'member')}", browser_of(team.outsider)
    assert "Join as outsider@example.com" in browser.get(link).text
    assert team.role_of("outsider@example.com") is None
    browser.post(link)
    assert team.role_of("outsider@example.com") == "member"


def test_an_admin_who_tries_their_own_link_keeps_their_role_and_the_link(team, client):
    link = f"/join/{invite(team.access, 'viewer')}"
    browser_of(team.admin).post(link)
    assert (team.role_of("admin@example.com"), client.get(link).status_code) == ("admin", 200)


@pytest.mark.parametrize("ending", ["expired", "withdrawn"])
def test_a_link_stops_working(team, client, ending):
    link = f"/join/{invite(team.access, 'member')}"
    assert client.get(link).status_code == 200
    if ending == "expired":
        Invitation.objects.update(expires_at=timezone.now())
    else:
        browser_of(team.admin).post(team.url(f"settings/invitations/{Invitation.objects.get().pk}/withdraw"))
    assert client.post(link, NEWCOMER).status_code == 404
