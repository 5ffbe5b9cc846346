"""OpenID Connect. A person is their issuer and subject, never their email address."""

from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect

from tenants.members import redeem
from tenants.models import Invitation, User, digest_of

# The session key under which an invitation's page leaves its id.
INVITATION = "invitation"


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: dict[str, Any]) -> User:
        # allauth matches on the subject alone, and another issuer may give the same subject to someone else.
        sociallogin.account.uid = digest_of(f"{settings.OIDC_ISSUER} {sociallogin.account.uid}")
        user: User = sociallogin.user
        user.email = str(data.get("email") or "").strip().lower()
        return user

    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        if User.objects.filter(email=sociallogin.user.email).exists():
            _refuse(request, "This sign-on is not linked yet. Sign in with your password, and link it in your account.")
        _invitation_of(request)
        if not sociallogin.user.email:
            _refuse(request, "The sign-on provider did not give your email address.")
        return True

    def save_user(self, request: HttpRequest, sociallogin: SocialLogin, form: None = None) -> User:
        """The account and its membership come together, so that one link never makes two accounts."""
        invitation = _invitation_of(request)
        try:
            with transaction.atomic():
                sociallogin.user.full_clean()
                user: User = super().save_user(request, sociallogin, form)
                redeem(invitation, user)
        except ValidationError as error:
            _refuse(request, " ".join(error.messages))
        sociallogin.state["next"] = settings.LOGIN_REDIRECT_URL
        return user


def _invitation_of(request: HttpRequest) -> Invitation:
    invitation = Invitation.objects.open().filter(pk=request.session.get(INVITATION, 0)).first()
    return invitation or _refuse(request, "You have no account here yet. Ask an admin for an invitation link.")


def _refuse(request: HttpRequest, reason: str) -> NoReturn:
    messages.error(request, reason)
    raise ImmediateHttpResponse(redirect(settings.LOGIN_URL))
