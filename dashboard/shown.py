"""Keeping a page that was left open from acting on more than it showed.

A form posts back what it showed, with `{% shown … %}`. A button then acts only if `check` finds that unchanged, and an
`EditForm` saves only what the person changed.
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, QueryDict
from django.utils.crypto import salted_hmac

from tenants.models import Tenant

FIELD = "shown"


class Stale(Exception):
    """What a page showed is no longer so. The message says what changed, and is fit to show."""


class Fact(NamedTuple):
    # These words say what the page showed. They are empty if that does not fit in a sentence.
    words: str
    fingerprint: str


# Each fact goes by its name in a sentence, such as "the endpoint".
Facts = dict[str, Fact]


def fingerprint_of(value: object) -> str:
    """The hash is keyed, because the value may be a secret that the page leaves out."""
    return salted_hmac(__name__, ascii(value), algorithm="sha256").hexdigest()[:16]


def fact(words: str = "", *, of: object = None) -> Fact:
    """`of` is what the words stand for, where different things could have the same words."""
    return Fact(words, fingerprint_of((words, of)))


def counted(ids: Collection[Any]) -> Fact:
    return fact(f"{len(ids):,}", of=sorted(ids))


def check(request: HttpRequest, facts: Facts, outcome: str) -> None:
    """Raises `Stale` unless the form showed these facts. `outcome` begins its message, as in "Nothing was erased"."""
    shown = _shown_in(request.POST)
    if not shown:
        raise Stale(f"{outcome}, because the page was out of date. Check it and try again.")
    if changes := [_change(name, shown.get(name), now) for name, now in facts.items() if shown.get(name) != list(now)]:
        raise Stale(f"{outcome}, because this changed after you opened the page: {'; '.join(changes)}.")


@contextmanager
def unless_stale(request: HttpRequest) -> Iterator[None]:
    """Checks and acts in one transaction, so that a row which is locked for the check stays so. Reports a refusal."""
    try:
        with transaction.atomic():
            yield
    except Stale as stale:
        messages.error(request, str(stale))


def lock_settings(tenant: Tenant) -> None:
    """Reads the tenant again, and keeps its settings and members from changing until the transaction ends."""
    tenant.refresh_from_db(from_queryset=Tenant.objects.select_for_update(no_key=True))


class EditForm(forms.Form):
    """Edits saved values, which are given as the fields clean them."""

    def __init__(self, data: QueryDict | None, saved: dict[str, Any]) -> None:
        super().__init__(data, initial=self.as_typed(saved))
        # A form that comes back with an error still holds the values with which it was first opened.
        self.shown = saved | _shown_in(data or {})

    def as_typed(self, saved: dict[str, Any]) -> dict[str, Any]:
        return saved

    def edits(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value != self.shown[name]}

    def merged(self, name: str, saved: Sequence[str]) -> tuple[str, ...]:
        """Gives a list as it is saved now, with the entries that the person added and without those they removed."""
        shown = set(map(str, self.shown[name])) if isinstance(self.shown[name], list) else set()
        chosen = self.cleaned_data[name]
        removed = shown.difference(chosen)
        added = [entry for entry in chosen if entry not in shown]
        return tuple(entry for entry in dict.fromkeys([*saved, *added]) if entry not in removed)


def _shown_in(data: Mapping[str, Any]) -> dict[str, Any]:
    try:
        shown = json.loads(data.get(FIELD, ""))
    except (ValueError, RecursionError):
        return {}
    return shown if isinstance(shown, dict) else {}


def _change(name: str, then: object, now: Fact) -> str:
    match then:
        case [str(words), _] if words and now.words and words != now.words:
            return f"{name} (was {words}, now {now.words})"
    return name
