"""The allauth views that Turnlight wraps or overrides."""

from typing import Any

from allauth.account import views as account
from allauth.mfa.totp import views as totp
from csp.decorators import csp_update
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.module_loading import import_string

from tenants.access import View, public, signed_in

# The QR code is a data: URL.
activate_totp = signed_in(csp_update({"img-src": ["'self'", "data:"]})(totp.activate_totp))


@public
def reset_password(request: HttpRequest) -> HttpResponse:
    if not settings.SENDS_MAIL:
        return render(request, "account/password_reset_without_mail.html")
    try:
        response: HttpResponse = account.password_reset(request)
    except OSError:
        messages.error(request, "The mail server did not take the message. Try again, or tell whoever runs Turnlight.")
        return redirect(request.path)
    return response


def sign_on_step(name: str) -> View:
    """Imports allauth's view on first use, since it loads an HTTP client and most servers have no provider."""

    @public
    def step(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Http404
        view = import_string(f"allauth.socialaccount.providers.openid_connect.views.{name}")
        try:
            response: HttpResponse = view(request, **arguments)
        except OSError:
            return render(request, "socialaccount/authentication_error.html", status=502)
        return response

    return step
