"""Changing a tenant's settings. The API and the pages both come through here, so each change is checked and audited."""

from collections.abc import Callable
from typing import Any

import msgspec
from django.db import transaction

from telemetry.redaction import InvalidRule, Policy, Redactor
from tenants import audit
from tenants.access import Access
from tenants.models import Tenant

MOST_EXCEPTIONS = 5_000


@transaction.atomic
def change_settings(by: Access, **values: Any) -> None:
    tenant = _locked(by.tenant)
    if changes := {name: value for name, value in values.items() if value != getattr(tenant, name)}:
        Tenant.objects.filter(pk=tenant.pk).update(**changes, metrics_swept_at=0)
        audit.record(by, "settings.changed", **changes)


def policy_of(tenant: Tenant) -> Policy:
    return msgspec.convert(tenant.redaction_policy, Policy)


def checked_redactor(tenant: Tenant, policy: Policy) -> Redactor:
    """Raises `InvalidRule`, with a message for the admin."""
    texts = [*policy.exceptions, *(text for rule in policy.rules for text in (rule.pattern, rule.path, *rule.words))]
    if any("\0" in text for text in texts):
        raise InvalidRule("A rule or an exception cannot hold a NUL character.")
    if len(policy.exceptions) > MOST_EXCEPTIONS or not all(text.strip() for text in policy.exceptions):
        raise InvalidRule(f"A policy can have at most {MOST_EXCEPTIONS:,} exceptions, and none can be blank.")
    return Redactor(policy, tenant.secret)


@transaction.atomic
def change_policy(by: Access, change: Callable[[Policy], Policy]) -> None:
    """`change` is given the policy as it is now, so that two admins do not undo each other's work."""
    tenant = _locked(by.tenant)
    before = policy_of(tenant)
    policy = change(before)
    if policy == before:
        return
    checked_redactor(tenant, policy)
    Tenant.objects.filter(pk=tenant.pk).update(redaction_policy=msgspec.to_builtins(policy))
    # Patterns, words and exceptions can themselves be personal, so the entry only names and counts them.
    audit.record(
        by,
        "redaction.changed",
        kinds_off=list(policy.disabled_kinds),
        rules_saved=[rule.name for rule in policy.rules if rule not in before.rules],
        rules_removed=sorted({rule.name for rule in before.rules} - {rule.name for rule in policy.rules}),
        exceptions=len(policy.exceptions),
    )


def _locked(tenant: Tenant) -> Tenant:
    return Tenant.objects.select_for_update(no_key=True).get(pk=tenant.pk)
