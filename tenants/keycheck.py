from tenants import vault
from tenants.models import Installation, Tenant


def installation_secret() -> bytes:
    """The first process to ask seals it, but only with a key that opens what is already stored."""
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
    except vault.WrongKey as error:
        raise SystemExit(str(error)) from None
