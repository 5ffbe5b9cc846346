from tenants import vault
from tenants.models import Installation, Tenant


def installation_secret() -> bytes:
    """The first process to ask creates the secret, but only if its key decrypts what is already stored."""
    installation = Installation.objects.first()
    if installation is None:
        for sealed in Tenant.objects.order_by("id").values_list("sealed_secret", flat=True)[:1]:
            vault.unseal(sealed)
        installation, _ = Installation.objects.get_or_create(pk=1)
    return vault.unseal(installation.sealed_canary)


def require_right_key() -> None:
    """Ends the process with one line, before it can store anything that the others could not read."""
    try:
        installation_secret()
        _open_canaries()
    except vault.WrongKey as error:
        raise SystemExit(str(error)) from None
    Installation.objects.get_or_create(pk=vault.key_number())


def is_damage(error: Exception) -> bool:
    """Decryption fails alike on a wrong key and on corrupt data. If every canary decrypts, the data is corrupt."""
    if not isinstance(error, vault.WrongKey):
        return False
    try:
        _open_canaries()
    except vault.WrongKey:
        return False
    return True


def retire_other_keys() -> None:
    """Call this once everything else is encrypted with the first key."""
    Installation.objects.exclude(pk__in=(1, vault.key_number())).delete()


def _open_canaries() -> None:
    for sealed in Installation.objects.values_list("sealed_canary", flat=True):
        vault.unseal(sealed)
