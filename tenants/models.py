import hashlib
import secrets
from functools import cached_property
from typing import ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models

from tenants import vault


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)

    USERNAME_FIELD = EMAIL_FIELD = "email"
    objects: ClassVar[BaseUserManager["User"]] = BaseUserManager()


class Tenant(models.Model):
    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)
    created_at = models.DateTimeField(auto_now_add=True)
    sealed_secret = models.BinaryField(default=vault.new_sealed_secret)

    # Retention periods. Null keeps for ever.
    content_days = models.PositiveIntegerField(null=True, blank=True)
    run_days = models.PositiveIntegerField(null=True, blank=True)
    metric_days = models.PositiveIntegerField(null=True, blank=True)
    recordings = models.BooleanField(default=False)
    lost_after_seconds = models.PositiveIntegerField(default=300)
    declared_tags = models.JSONField(default=list, blank=True)
    redaction_policy = models.JSONField(default=dict, blank=True)

    @cached_property
    def secret(self) -> bytes:
        """Keys this tenant's hashes and pseudonyms. It never changes, even when the encryption key does."""
        return vault.unseal(self.sealed_secret)

    def hash(self, text: str) -> int:
        """A keyed hash that fits a bigint column, so that an id can be looked up without being stored."""
        digest = hashlib.blake2b(text.encode(errors="replace"), key=self.secret, digest_size=8).digest()
        return int.from_bytes(digest, signed=True)


class Role(models.TextChoices):
    VIEWER = "viewer"
    MEMBER = "member"
    ADMIN = "admin"


class Membership(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "user"], name="one_role_per_tenant")]


class Scope(models.TextChoices):
    INGEST = "ingest"
    METRICS = "metrics"
    READ = "read"
    ADMIN = "admin"


class Key(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="keys")
    scope = models.CharField(choices=Scope)
    digest = models.CharField(unique=True)

    @staticmethod
    def digest_of(secret: str) -> str:
        return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

    @classmethod
    def issue(cls, tenant: Tenant, scope: str) -> str:
        secret = f"tl_{secrets.token_urlsafe(32)}"
        cls.objects.create(tenant=tenant, scope=scope, digest=cls.digest_of(secret))
        return secret
