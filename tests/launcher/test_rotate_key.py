from io import StringIO

import pytest
from allauth.mfa.adapter import get_adapter
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from django.core.management import CommandError, call_command

from launcher.management.commands.rotate_key import rewrite
from telemetry.models import Post
from tenants import vault
from tenants.keycheck import installation_secret, require_right_key
from tenants.models import Tenant, User

pytestmark = pytest.mark.django_db


def test_old_key_is_not_needed_after_a_rotation(settings):
    settings.ENCRYPTION_KEYS = ["old"]
    tenant, user = Tenant.objects.create(slug="acme"), User.objects.create(email="admin@acme.example")
    Post.objects.create(tenant=tenant, arrived_at=0, format="json", expanded_bytes=2, sealed_body=vault.seal(b"{}"))
    TOTP.activate(user, "SHARED")
    RecoveryCodes.activate(user)

    def read_everything():
        factors = {factor.type: factor for factor in Authenticator.objects.all()}
        return [
            installation_secret(),
            Tenant.objects.get().secret,
            vault.unseal(Post.objects.get().sealed_body),
            get_adapter().decrypt(factors["totp"].data["secret"]),
            factors["recovery_codes"].wrap().get_unused_codes(),
        ]

    before = read_everything()
    settings.ENCRYPTION_KEYS = ["new"]
    with pytest.raises(vault.WrongKey):
        read_everything()

    settings.ENCRYPTION_KEYS = ["new", "old"]
    call_command("rotate_key", stdout=StringIO())

    settings.ENCRYPTION_KEYS = ["new"]
    assert read_everything() == before
    require_right_key()


@pytest.mark.parametrize("kept", ["old", "new"])
def test_no_process_starts_without_both_keys_until_a_rotation_is_done(settings, kept):
    for settings.ENCRYPTION_KEYS in (["old"], ["new", "old"]):
        require_right_key()

    settings.ENCRYPTION_KEYS = [kept]
    with pytest.raises(SystemExit, match="another key"):
        require_right_key()


def test_a_damaged_value_does_not_stop_a_rotation(settings):
    settings.ENCRYPTION_KEYS = ["old"]
    require_right_key()
    damaged, sound = Tenant.objects.create(slug="a", sealed_secret=b"damaged"), Tenant.objects.create(slug="b")

    settings.ENCRYPTION_KEYS = ["new", "old"]
    call_command("rotate_key", stdout=StringIO())

    before, settings.ENCRYPTION_KEYS = sound.secret, ["new"]
    assert Tenant.objects.get(pk=sound.pk).secret == before
    assert Tenant.objects.get(pk=damaged.pk).sealed_secret == b"damaged"


def test_value_that_changes_during_a_rotation_is_not_overwritten():
    Tenant.objects.create(slug="acme", sealed_secret=b"first")

    def change(value):
        if value == b"first":
            Tenant.objects.update(sealed_secret=b"second")
        return value.upper()

    rewrite(Tenant, "sealed_secret", change)

    assert Tenant.objects.get().sealed_secret == b"SECOND"


def test_rotation_with_one_key_says_what_to_do(settings):
    settings.ENCRYPTION_KEYS = ["only"]
    with pytest.raises(CommandError, match="NEW,OLD"):
        call_command("rotate_key")
