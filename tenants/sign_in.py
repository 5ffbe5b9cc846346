"""How django-allauth signs people in here."""

import base64
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from tenants import vault


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def is_reauthentication_required(self, **details: Any) -> bool:
        """Someone who only ever uses single sign-on has no password or code to give again."""
        can_give = self.get_reauthentication_methods(self.request.user)
        return bool(can_give and super().is_reauthentication_required(**details))

    def get_reset_password_from_key_url(self, key: str) -> str:
        """The link is never built from the Host header, which the person asking for the reset chooses."""
        user_id, _, token = key.partition("-")
        return f"{settings.PUBLIC_URL}{reverse('account_reset_password_from_key', args=[user_id, token])}"


class SecondFactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return base64.b64encode(vault.seal(text.encode())).decode()

    def decrypt(self, encrypted_text: str) -> str:
        return vault.unseal(base64.b64decode(encrypted_text)).decode()
