"""Who is opening a websocket, and from where."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, parse_cookie

from tenants.access import Access, access_for_key, access_for_user, bearer_of


def access_of_socket(headers: Mapping[str, str], slug: str) -> Access | None:
    """Any site can make a browser open a socket with its cookies, so a cookie counts only with our own origin."""
    origin = headers.get("origin")
    if origin is not None and not _is_own(origin, headers.get("host", "")):
        return None
    if "authorization" in headers:
        access = access_for_key(bearer_of(headers["authorization"]))
        return access if access and access.tenant.slug == slug else None
    session_key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    if origin is None or not session_key:
        return None
    request = HttpRequest()
    request.session = SessionStore(session_key)
    return access_for_user(get_user(request), slug, request.session.session_key)


def _is_own(origin: str, host: str) -> bool:
    if origin in settings.CSRF_TRUSTED_ORIGINS:
        return True
    request = HttpRequest()
    request.META["HTTP_HOST"] = host
    try:
        return urlsplit(origin).netloc.lower() == request.get_host().lower()
    except (ValueError, DisallowedHost):
        return False
