from io import StringIO

import pytest
from allauth.mfa.models import Authenticator
from django.core.management import CommandError, call_command

from tenants.access import access_for_key
from tenants.keycheck import require_right_key
from tenants.models import Installation, User
from tests.tenants.people import PASSWORD, browser_of, sign_in, who


@pytest.fixture
def turnlight(quick_sign_in, monkeypatch):
    def run(line, stdin=""):
        monkeypatch.setattr("sys.stdin", StringIO(stdin))
        call_command(*line.split(), stdout=(out := StringIO()))
        return out.getvalue()

    return run


def test_key_add_prints_the_key_alone(turnlight):
    turnlight("tenant add acme")
    [secret] = turnlight("key add acme --scope metrics").splitlines()
    access = access_for_key(secret)
    assert (access.tenant.slug, access.role) == ("acme", "viewer")


@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_user_add_takes_the_password_from_standard_input(turnlight, client, ending):
    turnlight("tenant add acme")
    turnlight("user add Ada@Example.com --tenant acme --role member", f" {PASSWORD} {ending}")
    sign_in(client, "ADA@example.com", f" {PASSWORD} ")
    assert who(client) == "ada@example.com"


@pytest.mark.parametrize(
    ("line", "stdin", "reason"),
    [
        ("tenant add acme", "", "already exists"),
        ("tenant add a/b", "", "letters, numbers"),
        ("key add nowhere --scope read", "", "no tenant 'nowhere'"),
        (f"key add acme --scope read --name {'x' * 101}", "", "at most 100"),
        ("user add nobody --tenant acme --role admin", PASSWORD, "valid email"),
        ("user add new@example.com --tenant acme --role admin", "", "no password"),
        ("user add admin@example.com --tenant acme --role viewer", PASSWORD, "last admin"),
        ("user add outsider@example.com --tenant acme --role admin", "another password", "--reset"),
    ],
)
def test_a_refused_command_says_why_and_changes_nothing(team, turnlight, line, stdin, reason):
    before = team.actions()
    with pytest.raises(CommandError, match=reason):
        turnlight(line, stdin)
    assert (team.actions(), User.objects.count()) == (before, 4)


def test_user_add_gives_an_existing_account_a_second_tenant(team, turnlight):
    turnlight("user add outsider@example.com --tenant acme --role viewer", PASSWORD)
    assert team.outsider.memberships.count() == 2


def test_reset_leaves_the_new_password_as_the_only_way_in(team, turnlight, client):
    earlier = browser_of(team.admin)
    Authenticator.objects.create(user=team.admin, type="totp", data={})
    team.admin.socialaccount_set.create(provider="sso", uid="1")
    turnlight("user add admin@example.com --tenant acme --role admin --reset", "a new password")
    sign_in(client, "admin@example.com", "a new password")
    assert (who(earlier), who(client)) == (None, "admin@example.com")
    assert not team.admin.socialaccount_set.exists()


@pytest.mark.parametrize("canary_is_there", [True, False])
def test_a_process_with_the_wrong_key_refuses_to_start(team, settings, canary_is_there):
    require_right_key()
    if not canary_is_there:
        Installation.objects.all().delete()
    right, settings.ENCRYPTION_KEYS = settings.ENCRYPTION_KEYS, ["another key"]
    with pytest.raises(SystemExit, match=r"^[^\n]*TURNLIGHT_ENCRYPTION_KEY[^\n]*$"):
        require_right_key()
    settings.ENCRYPTION_KEYS = ["another key", *right]
    require_right_key()
