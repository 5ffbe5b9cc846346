from typing import Any

from django import forms
from django.http import QueryDict
from msgspec import structs

from dashboard.shown import EditForm, Stale, fingerprint_of
from telemetry.redaction import KINDS, Policy, Rule

KIND_LABELS = {
    "email": "Email addresses",
    "phone": "Phone numbers",
    "card": "Payment cards",
    "ssn": "National ids",
    "iban": "Bank accounts",
    "ip": "IP addresses",
    "secret": "Keys and passwords",
    "dob": "Dates of birth",
    "address": "Street addresses",
    "name": "People's names",
    "pin": "PINs and codes",
    "account": "Account, member and policy numbers",
}
FINDERS = [
    ("pattern", "A pattern (RE2)"),
    ("words", "A word list, one entry a line"),
    ("path", "A field path, such as customer.tier"),
]
ACTIONS = [
    ("replace", "Replace it with [name]"),
    ("pseudonymise", "Pseudonymise it as [name:token]"),
    ("drop", "Drop it"),
]
LONGEST_SAMPLE = 20_000


def _text_area(rows: int, placeholder: str) -> forms.Textarea:
    # Spellcheck is off, because a browser may send the text to an online spelling service.
    return forms.Textarea({"rows": rows, "placeholder": placeholder, "spellcheck": "false", "autocomplete": "off"})


def _lines(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, text.splitlines()))))


def _kinds_on(policy: Policy) -> list[str]:
    return [kind for kind in KINDS if kind not in policy.disabled_kinds]


class KindsForm(EditForm):
    kinds = forms.MultipleChoiceField(
        choices=[(kind, KIND_LABELS[kind]) for kind in KINDS], required=False, widget=forms.CheckboxSelectMultiple
    )

    @classmethod
    def of(cls, policy: Policy, data: QueryDict | None = None) -> "KindsForm":
        return cls(data, {"kinds": _kinds_on(policy)})

    def applied_to(self, policy: Policy) -> Policy:
        on = self.merged("kinds", _kinds_on(policy))
        return structs.replace(policy, disabled_kinds=tuple(kind for kind in KINDS if kind not in on))


class ExceptionsForm(EditForm):
    exceptions = forms.CharField(
        required=False,
        label="Values that stay, one a line",
        help_text="Such as your own support number. Case does not matter, nor a phone number's layout.",
        widget=_text_area(3, "+1 800 555 0100"),
    )

    @classmethod
    def of(cls, policy: Policy, data: QueryDict | None = None) -> "ExceptionsForm":
        return cls(data, {"exceptions": list(policy.exceptions)})

    def as_typed(self, saved: dict[str, Any]) -> dict[str, Any]:
        return {"exceptions": "\n".join(saved["exceptions"])}

    def clean_exceptions(self) -> tuple[str, ...]:
        return _lines(self.cleaned_data["exceptions"])

    def applied_to(self, policy: Policy) -> Policy:
        return structs.replace(policy, exceptions=self.merged("exceptions", policy.exceptions))


class RuleForm(forms.Form):
    # When a rule is being edited, this holds the fingerprint of its saved version.
    replaces = forms.CharField(required=False, widget=forms.HiddenInput)
    name = forms.CharField(max_length=40, widget=forms.TextInput({"placeholder": "member-id", "autocomplete": "off"}))
    finder = forms.ChoiceField(label="Find by", choices=FINDERS)
    action = forms.ChoiceField(label="Then", choices=ACTIONS)
    match = forms.CharField(
        label="What to find",
        help_text="Where a pattern has a group named <code>value</code>, only that group goes.",
        widget=_text_area(2, r"member (?P<value>\d{7})"),
    )

    @classmethod
    def of(cls, policy: Policy, data: QueryDict) -> "RuleForm":
        return cls(data)

    @classmethod
    def editing(cls, rule: Rule) -> "RuleForm":
        finder, match = finder_of(rule)
        initial = {"name": rule.name, "finder": finder, "action": rule.action, "match": match}
        return cls(initial=initial | {"replaces": fingerprint_of(rule)})

    def applied_to(self, policy: Policy) -> Policy:
        given: dict[str, Any] = self.cleaned_data
        match = _lines(given["match"]) if given["finder"] == "words" else given["match"]
        new = Rule(given["name"], action=given["action"], **{given["finder"]: match})  # type: ignore[arg-type]
        old = rule_marked(policy, given["replaces"], "Nothing was saved") if given["replaces"] else None
        rules = [new if rule == old else rule for rule in policy.rules]
        return structs.replace(policy, rules=tuple(dict.fromkeys([*rules, new])))

    def clean(self) -> None:
        if self.cleaned_data.get("finder") != "words" and "\n" in self.cleaned_data.get("match", ""):
            self.add_error("match", "A pattern or a path is one line. For several, add a rule each, or a word list.")


class SampleForm(forms.Form):
    sample = forms.CharField(
        label="Text, a dialogue, or an event as JSON",
        required=False,
        max_length=LONGEST_SAMPLE,
        help_text="For a dialogue, begin each line with Agent: or Caller:. Nothing here is stored or logged.",
        widget=_text_area(4, "Agent: What is the security code?\nCaller: four one nine"),
    )


def rule_marked(policy: Policy, fingerprint: str, outcome: str) -> Rule:
    """A rule has no id, so links and forms name it by its fingerprint, which any change to it alters."""
    for rule in policy.rules:
        if fingerprint_of(rule) == fingerprint:
            return rule
    raise Stale(f"{outcome}, because that rule was changed or removed after you opened the page.")


def finder_of(rule: Rule) -> tuple[str, str]:
    if rule.words:
        return "words", "\n".join(rule.words)
    return ("pattern", rule.pattern) if rule.pattern else ("path", rule.path)
