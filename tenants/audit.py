"""What people and keys did in a tenant. Actions are named `noun.verb`, such as `key.revoked`."""

from datetime import timedelta

from django.utils import timezone

from tenants.access import Access
from tenants.models import AuditEntry, Tenant, User

# A run id or a user id can be a phone number. As keyed hashes, entries can outlive an erasure.
HASHED_DETAILS = ("run_id", "user_id")
# A live page fetches its transcript again and again, and that is one look.
REPEATED_VIEW_WINDOW = timedelta(minutes=10)


def record(by: Access | Tenant, action: str, /, **details: object) -> None:
    """Name a run as `run_id=` and a caller as `user_id=`. A bare tenant means the server or its command line."""
    tenant = by if isinstance(by, Tenant) else by.tenant
    hashes = {name: reference(tenant, str(details[name])) for name in HASHED_DETAILS if details.get(name) is not None}
    entry = {"tenant": tenant, "actor": _actor(by), "action": action, "details": details | hashes}
    recent = AuditEntry.objects.filter(at__gt=timezone.now() - REPEATED_VIEW_WINDOW)
    if not (action.endswith(".viewed") and recent.filter(**entry).exists()):
        AuditEntry.objects.create(**entry)


def record_for_person(user: User, action: str) -> None:
    """What happens to an account concerns every tenant that it belongs to."""
    for membership in user.memberships.select_related("tenant"):
        record(Access(membership.tenant, membership.role, user), action)


def reference(tenant: Tenant, personal_id: str) -> str:
    return tenant.hash(personal_id).to_bytes(8, signed=True).hex()


def hash_in(reference: str) -> int:
    return int.from_bytes(bytes.fromhex(reference), signed=True)


def _actor(by: Access | Tenant) -> str:
    if isinstance(by, Tenant):
        return ""
    if by.key:
        return f"key {by.key.prefix}"
    return by.user.email if by.user else ""
