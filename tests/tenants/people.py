"""A tenant with one person in each role, and an outsider who is an admin elsewhere."""

import re
from dataclasses import dataclass
from secrets import token_hex

import pytest
from django.test import Client

from tenants.access import access_for_user
from tenants.members import create_tenant, create_user
from tenants.models import Membership, Role, Tenant, User

PASSWORD = "correct horse battery staple"


@dataclass
class Team:
    tenant: Tenant
    other: Tenant
    admin: User
    member: User
    viewer: User
    outsider: User

    @property
    def access(self):
        return access_for_user(self.admin, self.tenant.slug)

    def url(self, path):
        return f"/dashboard/{self.tenant.slug}/{path}"

    def role_of(self, email):
        return self.tenant.memberships.filter(user__email=email).values_list("role", flat=True).first()

    def actions(self):
        return list(self.tenant.audit_entries.order_by("id").values_list("action", flat=True))


@pytest.fixture
def quick_sign_in(settings, db):
    """A cheap password hash, and throttling that no other test shares."""
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    settings.CACHES = {"default": settings.CACHES["default"] | {"KEY_PREFIX": token_hex()}}


@pytest.fixture
def team(quick_sign_in):
    people = {name: create_user(f"{name}@example.com", PASSWORD) for name in (*Role.values, "outsider")}
    tenant = create_tenant("acme", "Acme", people["admin"])
    for role in (Role.MEMBER, Role.VIEWER):
        Membership.objects.create(tenant=tenant, user=people[role], role=role)
    return Team(tenant, create_tenant("other", "Other", people["outsider"]), **people)


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


def sign_in(client, email, password=PASSWORD, **headers):
    return client.post("/accounts/login/", {"login": email, "password": password}, **headers)


def who(client):
    """The address of whoever this browser is signed in as."""
    user = client.get("/accounts/password/change/").wsgi_request.user
    return user.email if user.is_authenticated else None


def key_on(response):
    found = re.search(r"tl_[\w-]{43}", response.text)
    return found and found[0]
