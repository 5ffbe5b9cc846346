"""Opening the console: in this process as any role, or in Chromium against a real server."""

import html
import re

import httpx
import pytest
from django.conf import settings

from tenants.models import Membership, User
from tests.readers import Client


class Visitor:
    def __init__(self, tenant, role):
        user = User.objects.create(email=f"{role}@example.com")
        Membership.objects.create(tenant=tenant, user=user, role=role)
        self.home, self.client = f"/dashboard/{tenant.slug}/", Client()
        self.client.force_login(user)

    def get(self, path="", status=200, **headers):
        reply = self.client.get(self.home + path, headers=headers)
        assert reply.status_code == status
        return reply

    def reads(self, path="", status=200, **headers):
        """The page's words, without its markup."""
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", self.get(path, status, **headers).text)).split())


@pytest.fixture
def as_admin(tenant):
    return Visitor(tenant, "admin")


@pytest.fixture
def as_member(tenant):
    return Visitor(tenant, "member")


@pytest.fixture
def as_viewer(tenant):
    return Visitor(tenant, "viewer")


class Console:
    """An admin's browser. It gathers script errors, policy violations and requests to other hosts."""

    def __init__(self, server, tenant, page):
        self.server, self.tenant, self.page, self.faults = server, tenant, page, []
        self.home = f"{server.url}/dashboard/{tenant.slug}/"
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(server.url) or self.faults.append(request.url))

    def sign_in(self):
        self.page.goto(self.server.url)
        self.page.fill("[name=login]", self.tenant.email)
        self.page.fill("[name=password]", self.tenant.password)
        self.page.keyboard.press("Enter")
        self.page.wait_for_url(self.home)
        return self

    def resume_session(self):
        """Quicker than signing in, which hashes a password."""
        cookie = {"name": settings.SESSION_COOKIE_NAME, "value": self.tenant.session, "url": self.server.url}
        self.page.context.add_cookies([cookie])
        self.open()
        return self

    def open(self, path=""):
        self.page.goto(self.home + path)

    def go_to(self, section):
        self.page.get_by_role("navigation", name="Main").get_by_role("link", name=section).click()
        self.page.get_by_role("heading", name=section, level=1).wait_for()

    def call_api(self, method, path, scope="read", **options):
        headers = self.tenant.headers(scope) | options.pop("headers", {})
        return httpx.request(method, self.server.url + path, headers=headers, trust_env=False, timeout=60, **options)

    def post(self, events):
        assert self.call_api("POST", "/internal/telemetry", "ingest", json=events).status_code == 202
