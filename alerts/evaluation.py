"""Evaluates the rules that are due, and queues a message when one starts or stops firing."""

import logging
import time
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import F

from alerts import deliveries
from alerts.hysteresis import Verdict, advance
from alerts.models import Rule
from alerts.notices import Notice, firing_notice, recovery_notice
from alerts.readings import Assessment, assess, window_of
from common.errors import RequestError
from common.units import MINUTE
from runs.models import Change, Delta

logger = logging.getLogger(__name__)

# This is just under the task's period, so each tick finds every rule due, and overlapping ticks share the rules.
PAUSE_SECONDS = 4
RULES_PER_CLAIM = 100
# A tenant counts as busy for this long after a change, which is ample for it to reach the rollups and be read.
MERGED_SECONDS = 30


def evaluate_due() -> None:
    began_at = time.time()
    while rules := _claim(began_at):
        for rule in _worth_evaluating(rules, time.time()):
            try:
                evaluate(rule, time.time())
            except Exception:
                logger.exception("Could not evaluate an alert rule")
        deliveries.threads.wake()
    deliveries.threads.wake()


def evaluate(rule: Rule, now: float) -> None:
    """The rule's row is written only if its state changes."""
    try:
        assessment = assess(rule, now)
    except RequestError as error:
        _commit(rule, {"problem": error.message}, None)
        return
    state = advance(rule.state, assessment.verdict, now, rule.window_seconds)
    fields: dict[str, Any] = {**asdict(state), "problem": ""}
    notice = None if rule.muted_until > now else _notice(rule, state.firing, assessment, now)
    if notice:
        fields |= {"told_firing": state.firing, "told_groups": list(assessment.groups)}
    _commit(rule, fields, notice)


@transaction.atomic
def _claim(due_by: float) -> list[Rule]:
    due = Rule.objects.filter(due_at__lte=due_by).select_related("tenant").order_by("due_at")
    rules = list(due.select_for_update(skip_locked=True, no_key=True, of=["self"])[:RULES_PER_CLAIM])
    Rule.objects.filter(pk__in=[rule.pk for rule in rules]).update(due_at=time.time() + PAUSE_SECONDS)
    return rules


def _worth_evaluating(rules: list[Rule], now: float) -> list[Rule]:
    """Leaves out the quiet rules whose windows have neither gained nor lost anything since their last evaluation."""
    tenants = {rule.tenant_id for rule in rules}
    changed = Change.objects.filter(tenant__in=tenants, made_at__gt=now - MERGED_SECONDS).values_list("tenant")
    busy = {tenant for (tenant,) in changed.union(Delta.objects.filter(tenant__in=tenants).values_list("tenant"))}
    return [
        rule
        for rule in rules
        if rule.tenant_id in busy
        or rule.firing
        or rule.told_firing
        or not rule.statistic
        or now - rule.due_at > MERGED_SECONDS / 2
        or window_of(rule, rule.due_at - PAUSE_SECONDS)[0] // MINUTE != window_of(rule, now)[0] // MINUTE
    ]


def _notice(rule: Rule, firing: bool, assessment: Assessment, now: float) -> Notice | None:
    if not firing:
        return recovery_notice(rule, assessment, now) if rule.told_firing else None
    # Each new kind of error is news, even while an earlier one keeps the rule firing.
    untold = tuple(group for group in assessment.groups if group not in rule.told_groups)
    if assessment.verdict is Verdict.BREACHED and (untold or not rule.told_firing):
        return firing_notice(rule, assessment._replace(groups=untold), now)
    return None


def _commit(rule: Rule, fields: dict[str, Any], notice: Notice | None) -> None:
    if all(getattr(rule, name) == value for name, value in fields.items()):
        return
    with transaction.atomic():
        is_current = Rule.objects.filter(pk=rule.pk, revision=rule.revision).update(
            **fields, revision=F("revision") + 1
        )
        if is_current and notice:
            deliveries.enqueue(rule, notice)
