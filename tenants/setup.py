"""The one-time link that creates the first admin."""

import hmac

from tenants.keycheck import installation_secret
from tenants.models import Membership, Role


def setup_link_token() -> str | None:
    """The same in every process and after a restart, until an admin exists."""
    if Membership.objects.filter(role=Role.ADMIN).exists():
        return None
    return hmac.digest(installation_secret(), b"setup link", "sha256")[:20].hex()
