"""The one module that decides who may see what."""

from dataclasses import dataclass

from django.contrib.auth.models import AnonymousUser

from tenants.models import Key, Membership, Role, Scope, Tenant, User

ROLE_OF_SCOPE: dict[str, str] = {Scope.METRICS: Role.VIEWER, Scope.READ: Role.MEMBER, Scope.ADMIN: Role.ADMIN}
RANK: dict[str | None, int] = {None: 0, Role.VIEWER: 1, Role.MEMBER: 2, Role.ADMIN: 3}


@dataclass(frozen=True)
class Access:
    """One person's or key's standing in one tenant. An ingest key has no role."""

    tenant: Tenant
    role: str | None
    user: User | None = None
    key: Key | None = None
    session_key: str | None = None

    def allows(self, role: str) -> bool:
        return RANK[self.role] >= RANK[role]

    @property
    def sees_content(self) -> bool:
        return self.allows(Role.MEMBER)

    @property
    def is_admin(self) -> bool:
        return self.allows(Role.ADMIN)

    @property
    def may_ingest(self) -> bool:
        return self.key is not None and self.key.scope == Scope.INGEST


def access_for_key(secret: str) -> Access | None:
    key = Key.objects.select_related("tenant").filter(digest=Key.digest_of(secret)).first()
    return Access(key.tenant, ROLE_OF_SCOPE.get(key.scope), key=key) if key else None


def access_for_user(user: User | AnonymousUser, slug: str, session_key: str | None = None) -> Access | None:
    if not isinstance(user, User):
        return None
    membership = Membership.objects.select_related("tenant").filter(user=user, tenant__slug=slug).first()
    return Access(membership.tenant, membership.role, user=user, session_key=session_key) if membership else None
