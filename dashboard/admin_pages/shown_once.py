"""Carries a new key or link across a redirect, so that reloading the page neither shows it again nor makes another."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from tenants import vault


def redirect_showing(request: HttpRequest, secret: str, page: str, slug: str) -> HttpResponse:
    response = redirect(page, tenant=slug)
    request.session[f"shown once at {response.url}"] = vault.seal(secret.encode()).hex()
    return response


def take_secret(request: HttpRequest) -> str | None:
    sealed = request.session.pop(f"shown once at {request.path}", None)
    return vault.unseal(bytes.fromhex(sealed)).decode() if sealed else None


def server_url(request: HttpRequest) -> str:
    """Without TLS, the address that this browser used is the one that is known to work."""
    return settings.PUBLIC_URL if settings.BEHIND_TLS else request.build_absolute_uri("/").rstrip("/")
