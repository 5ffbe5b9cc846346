import socket

import httpx
import pytest
from allauth.socialaccount.providers import registry
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from django.test import Client

from tenants.members import invite
from tenants.models import User
from tests.dashboard.admin_pages.provider import CLIENT_ID, CLIENT_SECRET, running_provider
from tests.tenants.people import PASSWORD, browser_of, who

START = "/accounts/oidc/sso/login/"


def trust(settings, issuer):
    options = {"server_url": issuer, "oauth_pkce_enabled": True}
    app = {"provider_id": "sso", "name": "Test", "client_id": CLIENT_ID, "secret": CLIENT_SECRET, "settings": options}
    settings.OIDC_ISSUER, settings.SOCIALACCOUNT_PROVIDERS = issuer, {"openid_connect": {"APPS": [app]}}


@pytest.fixture
def provider(settings, monkeypatch):
    monkeypatch.setitem(registry.provider_map, "openid_connect", OpenIDConnectProvider)
    with running_provider() as running:
        trust(settings, running.issuer)
        yield running


def callback_for(browser, **form):
    return httpx.get(browser.post(START, form).url, trust_env=False).headers["Location"]


def sign_on(browser=None, **form):
    browser = browser or Client()
    browser.get(callback_for(browser, **form))
    return browser


def link(user):
    browser = browser_of(user)
    browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
    return sign_on(browser, process="connect")


def invited(team, token=None):
    browser = Client()
    assert "Continue with" in browser.get(f"/join/{token or invite(team.access, 'member')}").text
    return browser


def test_a_stranger_gets_no_account(team, provider):
    browser = sign_on()
    assert "Ask an admin for an invitation" in browser.get("/accounts/login/").text
    assert (who(browser), User.objects.count()) == (None, 4)


def test_an_invitation_makes_one_account_with_no_password(team, provider):
    token = invite(team.access, "member")
    first, second = invited(team, token), invited(team, token)
    assert who(sign_on(first)) == "ada@example.com"
    assert team.role_of("ada@example.com") == "member"
    assert not User.objects.get(email="ada@example.com").has_usable_password()
    provider.claims = {"sub": "1002", "email": "late@example.com"}
    assert (who(sign_on(second)), User.objects.count()) == (None, 5)


def test_someone_with_no_password_can_add_a_password_or_a_second_factor(team, provider):
    browser = sign_on(invited(team))
    assert browser.get("/accounts/2fa/activate/").status_code == 200
    assert browser.get("/accounts/password/change/", follow=True).status_code == 200


def test_a_matching_address_opens_nobodys_account(team, provider):
    provider.claims["email"] = "admin@example.com"
    assert who(sign_on()) is None
    assert who(sign_on(invited(team))) is None


def test_a_linked_subject_signs_in_whatever_its_address_until_it_is_unlinked(team, provider):
    browser = link(team.member)
    provider.claims["email"] = "admin@example.com"
    assert who(sign_on()) == "member@example.com"
    assert "Unlink" in browser.get("/accounts/sign-on/").text
    browser.post("/accounts/sign-on/", {"account": team.member.socialaccount_set.get().pk})
    assert who(sign_on()) is None
    assert [action for action in team.actions() if "sign_on" in action] == ["sign_on.linked", "sign_on.unlinked"]


def test_the_same_subject_from_another_issuer_is_another_person(team, provider, settings):
    link(team.admin)
    assert who(sign_on()) == "admin@example.com"
    with running_provider() as successor:
        trust(settings, successor.issuer)
        assert who(sign_on()) is None


@pytest.mark.parametrize("claim", [{"aud": "another client"}, {"iss": "https://elsewhere.example"}, {"exp": 1}])
def test_a_token_that_is_not_for_us_is_refused(team, provider, claim):
    link(team.admin)
    provider.claims |= claim
    assert who(sign_on()) is None


def test_a_callback_works_only_in_the_browser_that_began_it(team, provider, client):
    link(team.admin)
    assert "Single sign-on failed" in client.get(callback_for(Client())).text
    assert who(client) is None


def test_a_provider_that_is_down_gives_a_message(team, provider, settings, client):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        trust(settings, f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        assert "could not be reached" in client.post(START).text
