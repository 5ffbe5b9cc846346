import re
import socket
import time
from base64 import b32decode

import pytest
from allauth.mfa.models import Authenticator
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.core.cache import cache
from django.test import Client

from tests.tenants.people import PASSWORD, browser_of, sign_in, who

NEW_PASSWORD = {"password1": "a brand new password", "password2": "a brand new password"}


def code_of(secret, seconds_ahead=0):
    return TOTP(b32decode(secret), 6, SHA1(), 30).generate(time.time() + seconds_ahead).decode()


def test_signing_in_and_out_is_audited(team, client):
    sign_in(client, "member@example.com", "wrong")
    assert who(client) is None
    assert sign_in(client, " Member@example.com ").url == "/dashboard"
    assert who(client) == "member@example.com"
    client.post("/accounts/logout/")
    assert who(client) is None
    assert team.actions()[-3:] == ["password.refused", "account.signed_in", "account.signed_out"]
    assert not team.other.audit_entries.filter(actor="member@example.com").exists()


def test_guessing_is_throttled_even_from_many_addresses(team, client):
    for attempt in range(5):
        sign_in(client, "member@example.com", "wrong", REMOTE_ADDR=f"192.0.2.{attempt}")
    assert "Too many failed" in sign_in(client, "member@example.com").text
    sign_in(client, "viewer@example.com")
    assert who(client) == "viewer@example.com"


def test_emptying_valkey_signs_nobody_out(team, client):
    sign_in(client, "member@example.com")
    valkey = cache._cache.get_client()
    valkey.delete(*valkey.keys(f"{cache.key_prefix}:*"))
    assert who(client) == "member@example.com"


def test_there_is_no_open_sign_up(client, db):
    assert client.get("/accounts/signup/").status_code == 404


def test_sign_in_leads_only_to_this_server(team, client, settings):
    settings.ALLOWED_HOSTS = ["*"]
    reply = client.post("/accounts/login/?next=https://elsewhere.example/", {"login": team.admin, "password": PASSWORD})
    assert reply.url == "/dashboard"


def test_a_new_password_signs_other_browsers_out(team):
    here, elsewhere = browser_of(team.member), browser_of(team.member)
    here.post("/accounts/password/change/", {"oldpassword": PASSWORD} | NEW_PASSWORD)
    assert (who(here), who(elsewhere)) == ("member@example.com", None)
    assert "password.changed" in team.actions()


def test_a_mailed_link_resets_the_password_once_and_unlinks_sign_on(team, client, settings, mailoutbox):
    settings.SENDS_MAIL, settings.PUBLIC_URL = True, "https://calls.example"
    team.member.socialaccount_set.create(provider="sso", uid="1")
    replies = [client.post("/accounts/password/reset/", {"email": f"{name}@example.com"}) for name in ("member", "who")]
    assert replies[0].url == replies[1].url
    [mail] = mailoutbox
    link = re.search(r"https://calls\.example(/\S+)", mail.body)[1]
    assert "Password changed" in client.post(client.get(link).url, NEW_PASSWORD, follow=True).text
    sign_in(client, "member@example.com", NEW_PASSWORD["password1"])
    assert who(client) == "member@example.com"
    assert not team.member.socialaccount_set.exists()
    assert Client().get(link).context["token_fail"]


def test_with_no_mail_server_the_reset_page_says_what_to_do(team, client, settings, mailoutbox):
    settings.SENDS_MAIL = False
    assert "--reset" in client.post("/accounts/password/reset/", {"email": "member@example.com"}).text
    assert not mailoutbox


def test_a_mail_server_that_is_down_gives_a_message(team, client, settings):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        settings.EMAIL_HOST, settings.EMAIL_PORT = not_listening.getsockname()
        settings.SENDS_MAIL, settings.EMAIL_BACKEND = True, "django.core.mail.backends.smtp.EmailBackend"
        page = client.post("/accounts/password/reset/", {"email": "member@example.com"}, follow=True)
    assert "mail server did not take" in page.text


@pytest.fixture
def totp_secret(team, django_capture_on_commit_callbacks):
    browser = browser_of(team.member)
    assert "reauthenticate" in browser.get("/accounts/2fa/activate/").url
    browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
    secret = browser.get("/accounts/2fa/activate/").context["form"].secret
    with django_capture_on_commit_callbacks(execute=True):
        page = browser.post("/accounts/2fa/activate/", {"code": code_of(secret)}, follow=True)
    assert "Recovery codes" in page.text
    return secret


def test_with_a_second_factor_the_password_is_not_enough(team, client, totp_secret):
    assert totp_secret not in str(list(Authenticator.objects.values()))
    assert sign_in(client, "member@example.com").url == "/accounts/2fa/authenticate/"
    client.post("/accounts/2fa/authenticate/", {"code": code_of(totp_secret, seconds_ahead=3600)})
    assert who(client) is None
    client.post("/accounts/2fa/authenticate/", {"code": code_of(totp_secret, seconds_ahead=30)})
    assert who(client) == "member@example.com"
    assert [action for action in team.actions() if "factor" in action] == [
        "second_factor.added",
        "second_factor.refused",
    ]


def test_a_recovery_code_works_once(team, totp_secret):
    code = Authenticator.objects.get(type="recovery_codes").wrap().get_unused_codes()[0]
    for expected in ("member@example.com", None):
        sign_in(browser := Client(), "member@example.com")
        browser.post("/accounts/2fa/authenticate/", {"code": code})
        assert who(browser) == expected
