"""The redaction settings page, where admins edit the policy, try it on a sample and apply it to stored runs."""

import re
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from msgspec import structs

from dashboard.admin_pages.redaction_forms import (
    ExceptionsForm,
    KindsForm,
    RuleForm,
    SampleForm,
    finder_of,
    rule_marked,
)
from dashboard.admin_pages.trying import redact_sample
from dashboard.shown import Facts, Stale, check, counted, fact, fingerprint_of, lock_settings, unless_stale
from privacy.rescan.job import progress_of, start_job
from privacy.settings import change_policy, checked_redactor, policy_of
from telemetry.redaction import KINDS, InvalidRule, Policy
from tenants.access import Access, tenant_page
from tenants.models import Role

FORMS: dict[str, type[KindsForm | RuleForm | ExceptionsForm]] = {
    "kinds": KindsForm,
    "rule": RuleForm,
    "exceptions": ExceptionsForm,
}


@tenant_page(Role.ADMIN)
@never_cache
def redaction(request: HttpRequest, access: Access) -> HttpResponse:
    if "try" in request.POST:
        return _try(request, access)
    if (part := request.POST.get("save", "")) not in FORMS:
        return _page(request, access)
    form = FORMS[part].of(policy_of(access.tenant), request.POST)
    if form.is_valid():
        try:
            change_policy(access, form.applied_to)
        except InvalidRule as error:
            form.add_error(None, str(error))
        except Stale as stale:
            form = _as_new_rule(request, stale)
        else:
            messages.success(request, "Saved. It applies to events from now on.")
            return redirect(request.path)
    return _page(request, access, sample=SampleForm(request.POST), **{part: form})


def _try(request: HttpRequest, access: Access) -> HttpResponse:
    """Redacts a sample with the saved policy, plus the unsaved rule in the form if there is one."""
    sample, policy = SampleForm(request.POST), policy_of(access.tenant)
    rule = RuleForm(request.POST if request.POST.get("match", "").strip() else None)
    if not sample.is_valid() or rule.errors:
        return _page(request, access, sample=sample, rule=rule)
    try:
        policy = rule.applied_to(policy) if rule.is_bound else policy
        redactor = checked_redactor(access.tenant, policy)
    except InvalidRule as error:
        rule.add_error(None, str(error))
        return _page(request, access, sample=sample, rule=rule)
    except Stale as stale:
        return _page(request, access, sample=sample, rule=_as_new_rule(request, stale))
    names = "|".join([*KINDS, *(each.name for each in policy.rules)])
    # Text and placeholders alternate.
    parts = re.split(rf"(\[(?:{names})(?::\w+)?\])", redact_sample(redactor, sample.cleaned_data["sample"]))
    return _page(request, access, sample=sample, rule=rule, tried=parts)


def _as_new_rule(request: HttpRequest, stale: Stale) -> RuleForm:
    """Keeps what was typed, though the rule that it was to replace is gone."""
    data = request.POST.copy()
    data["replaces"] = ""
    form = RuleForm(data)
    form.add_error(None, f"{stale} Saving now adds yours as a new rule.")
    return form


@tenant_page(Role.ADMIN)
@require_POST
def remove_rule(request: HttpRequest, access: Access) -> HttpResponse:
    def without_it(policy: Policy) -> Policy:
        removed = rule_marked(policy, request.POST.get("rule", ""), "Nothing was removed")
        return structs.replace(policy, rules=tuple(rule for rule in policy.rules if rule != removed))

    with unless_stale(request):
        change_policy(access, without_it)
        messages.success(request, "The rule is removed. What it has redacted stays so.")
    return redirect("settings-redaction", tenant=access.tenant.slug)


@tenant_page(Role.ADMIN)
@require_POST
def apply_to_stored(request: HttpRequest, access: Access) -> HttpResponse:
    with unless_stale(request):
        lock_settings(access.tenant)
        check(request, _facts_of(policy_of(access.tenant)), "Nothing was applied")
        start_job(access)
        return redirect(f"{request.path.removesuffix('/apply')}#stored-runs")
    return redirect("settings-redaction", tenant=access.tenant.slug)


def _facts_of(policy: Policy) -> Facts:
    return {
        "the kinds that are off": fact(", ".join(policy.disabled_kinds) or "none"),
        "your rules": fact(of=policy.rules),
        "the exceptions": counted(policy.exceptions),
    }


def _page(request: HttpRequest, access: Access, **shown: Any) -> HttpResponse:
    policy = policy_of(access.tenant)
    edited = None
    if mark := request.GET.get("edit"):
        with unless_stale(request):
            edited = rule_marked(policy, mark, "There is nothing to edit")
    context = {
        "policy": policy,
        "facts": _facts_of(policy),
        "kinds": KindsForm.of(policy),
        "rules": [(rule, fingerprint_of(rule), *finder_of(rule)) for rule in policy.rules],
        "rule": RuleForm.editing(edited) if edited else RuleForm(),
        "exceptions": ExceptionsForm.of(policy),
        "sample": SampleForm(),
        "job": progress_of(access.tenant),
    }
    return render(request, "admin_pages/redaction.html", context | shown)
