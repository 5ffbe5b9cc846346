"""Encryption of what must not be readable from the database alone."""

import hashlib
import os
from functools import cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings

NONCE_BYTES = 12


class WrongKey(Exception):
    def __str__(self) -> str:
        return "The stored data was encrypted with another key. Set TURNLIGHT_ENCRYPTION_KEY to the original one."


@cache
def _cipher(key: str) -> AESGCM:
    return AESGCM(hashlib.sha256(key.strip().encode()).digest())


def seal(plain: bytes) -> bytes:
    nonce = os.urandom(NONCE_BYTES)
    return nonce + _cipher(settings.ENCRYPTION_KEYS[0]).encrypt(nonce, plain, None)


def unseal(sealed: bytes | memoryview) -> bytes:
    for key in settings.ENCRYPTION_KEYS:
        try:
            return _cipher(key).decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], None)
        except (InvalidTag, ValueError):
            continue
    raise WrongKey


def key_number() -> int:
    """A fingerprint of the key that encrypts, which reveals nothing about the key."""
    return int.from_bytes(hashlib.sha256(b"number " + settings.ENCRYPTION_KEYS[0].strip().encode()).digest()[:7])


def new_sealed_secret() -> bytes:
    return seal(os.urandom(32))


def seal_text(text: str | None) -> bytes | None:
    return seal(text.encode()) if text else None


def unseal_text(sealed_text: bytes | memoryview | None) -> str:
    return unseal(sealed_text).decode() if sealed_text else ""
