"""Finding all that belongs to one run or one caller: stored runs, and events that are set aside."""

import re
from typing import NamedTuple

from django.db.models import Q, QuerySet

from common.errors import RequestError
from privacy.erasure.unstored import Ids, set_aside_ids
from runs.models import Run, RunCaller, RunName
from runs.pipeline.redacting import redactor_of
from runs.store.callers import caller_key, keys_behind, shared_among
from telemetry.redaction import Policy, Redactor, normalise_identity, possible_identities
from tenants import audit
from tenants.models import Tenant

PSEUDONYM = re.compile(r"\[[\w-]+:([a-p]{16})\]")
PHONE = re.compile(r"\[phone:[a-p]{16}\]")
# A name that holds a number in any layout holds at least these last digits of it together.
LAST_DIGITS = 2
# In `chat-jo@example.com` the prefix is part of a valid address. Only such a word tells it from `mary-jo@example.com`.
RUN_PREFIXES = [
    word + joint
    for word in ("call", "chat", "conv", "conversation", "room", "run", "session", "thread", "ticket", "user")
    for joint in "-_"
]


class AmbiguousCaller(RequestError):
    status = 409
    code = "ambiguous_caller"


class Found(NamedTuple):
    runs: QuerySet[Run]
    # These are the keyed hashes of all their ids, and of the ids of runs that exist only as set-aside events.
    keys: set[int]
    has_set_aside: bool


class Caller(NamedTuple):
    found: Found
    # These are the keyed hashes of their user id, as it was sent and as it is shown.
    keys: set[int]
    # These are the primary keys of the runs whose names hold their number or address.
    named_runs: set[int]
    # These are those of the named runs that also name a second party, and do not have this caller's user id.
    other_partys_runs: set[int]

    @property
    def others(self) -> QuerySet[RunCaller]:
        """The other callers in their runs."""
        is_shared = Q(run__in=shared_among(self.found.runs)) | Q(run__in=self.other_partys_runs)
        return RunCaller.objects.filter(is_shared).exclude(_is_one_of(self.keys))


def find_run(tenant: Tenant, run_id: str) -> Found:
    return _follow_ids(tenant, {tenant.hash(run_id)}, list(set_aside_ids(tenant)))


def find_caller(tenant: Tenant, user_id: str) -> Caller:
    """Takes their id, however a phone number or an address is typed, or its pseudonym."""
    if "\0" in user_id:
        raise RequestError("A user id cannot hold a NUL character.")
    set_aside = list(set_aside_ids(tenant))
    keys, named_runs = _identify(tenant, user_id, {caller for ids in set_aside for caller in ids.callers})
    keys |= keys_behind(tenant, user_id)
    for pair in RunCaller.objects.filter(_is_one_of(keys)).values_list("key", "shown_key").distinct():
        keys.update(pair)
    theirs = RunCaller.objects.filter(_is_one_of(keys)).values("run")
    names = {
        *RunName.objects.filter(run__in=theirs).values_list("key", flat=True),
        *RunName.objects.filter(run__in=named_runs).values_list("key", flat=True),
    }
    for ids in set_aside:
        if any(not keys.isdisjoint(_keys_of(tenant, caller)) for caller in ids.callers):
            names |= ids.runs
    only_named = tenant.runs.filter(pk__in=named_runs).exclude(pk__in=theirs)
    return Caller(_follow_ids(tenant, names, set_aside), keys, named_runs, _two_party_runs(tenant, only_named))


def _identify(tenant: Tenant, user_id: str, unstored: set[str]) -> tuple[set[int], set[int]]:
    """A number can be in service in several countries. Those may be different people, so only one is ever found."""
    unstored_keys = {caller_key(tenant, caller) for caller in unstored}
    forms = possible_identities(user_id)
    named = _runs_named_after(tenant, forms)
    keys = {form: _keys_of(tenant, form) for form in forms}
    stored = RunCaller.objects.filter(_is_one_of(set().union(*keys.values()))).values_list("key", "shown_key")
    known = unstored_keys.union(*stored.distinct())
    present = [form for form in forms if named[form] or not known.isdisjoint(keys[form])]
    if "+" in user_id and (forms[0] in present or _was_erased(tenant, user_id)):
        present = forms[:1]
    if len(present) > 1:
        raise AmbiguousCaller("Callers in several countries have that number. Type it with + and its country code.")
    [form] = present or forms[:1]
    return keys[form], named[form]


def _keys_of(tenant: Tenant, user_id: str) -> set[int]:
    """Gives the keyed hashes of an id and of its pseudonym, under which alone a backfilled caller is known."""
    return {
        caller_key(tenant, user_id),
        caller_key(tenant, redactor_of(tenant).identifier(normalise_identity(user_id))),
    }


def _is_one_of(keys: set[int]) -> Q:
    return Q(key__in=keys) | Q(shown_key__in=keys)


def _runs_named_after(tenant: Tenant, forms: list[str]) -> dict[str, set[int]]:
    """A name such as `call-+14155550188` holds the number's pseudonym, or the number if that kind is switched off."""
    default = Redactor(Policy(), tenant.secret)
    tokens = {form: _tokens_of(default, form) for form in forms}
    may_match = Q(name__regex="|".join(set().union(*tokens.values())))
    if tenant.redaction_policy and default.identifier(forms[0]) != forms[0]:
        may_match |= Q(name__icontains=forms[0] if "@" in forms[0] else forms[0][-LAST_DIGITS:])
    named: dict[str, set[int]] = {form: set() for form in forms}
    for pk, name in tenant.runs.filter(may_match).values_list("pk", "name").iterator():
        held = PSEUDONYM.findall(default.identifier(name))
        for form in forms:
            if not tokens[form].isdisjoint(held):
                named[form].add(pk)
    return named


def _tokens_of(redactor: Redactor, user_id: str) -> set[str]:
    if pseudonym := PSEUDONYM.fullmatch(user_id):
        return {pseudonym[1]}
    prefixes = ["", *RUN_PREFIXES] if "@" in user_id else [""]
    return {redactor.token_of(prefix + user_id) for prefix in prefixes}


def _two_party_runs(tenant: Tenant, runs: QuerySet[Run]) -> set[int]:
    """A second number, in a run's name or as its user id, may be the one who called."""
    default = Redactor(Policy(), tenant.secret)
    return {
        pk
        for pk, *ids in runs.values_list("pk", "name", "user_id").iterator()
        if len({number for each in ids if each for number in PHONE.findall(default.identifier(each))}) > 1
    }


def _was_erased(tenant: Tenant, user_id: str) -> bool:
    """A request that is repeated must not go on to the next country's caller."""
    reference = audit.reference(tenant, normalise_identity(user_id))
    return tenant.audit_entries.filter(action="caller.erased", details__user_id=reference, details__runs__gt=0).exists()


def _follow_ids(tenant: Tenant, keys: set[int], set_aside: list[Ids]) -> Found:
    """Follows ids until no more turn up, since a set-aside event can tie a trace to its run, or a run to its caller."""
    while True:
        named = RunName.objects.filter(tenant=tenant, key__in=keys).values("run")
        keys.update(RunName.objects.filter(run__in=named).values_list("key", flat=True))
        linked = [ids.runs for ids in set_aside if ids.belongs_to(keys)]
        if keys.issuperset(key for runs in linked for key in runs):
            break
        keys.update(*linked)
    # The runs are selected through `RunName`, so that a trace which is merged into another run meanwhile is still
    # found.
    named = RunName.objects.filter(tenant=tenant, key__in=keys).values("run")
    return Found(tenant.runs.filter(pk__in=named), keys, bool(linked))
