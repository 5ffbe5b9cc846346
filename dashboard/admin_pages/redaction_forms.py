from typing import Any

from django import forms
from msgspec import structs

from telemetry.redaction import KINDS, Policy, Rule
from tenants.models import digest_of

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


class KindsForm(forms.Form):
    kinds = forms.MultipleChoiceField(
        choices=[(kind, KIND_LABELS[kind]) for kind in KINDS], required=False, widget=forms.CheckboxSelectMultiple
    )

    def applied_to(self, policy: Policy) -> Policy:
        return structs.replace(policy, disabled_kinds=tuple(k for k in KINDS if k not in self.cleaned_data["kinds"]))


class ExceptionsForm(forms.Form):
    exceptions = forms.CharField(
        required=False,
        label="Values that stay, one a line",
        help_text="Such as your own support number. Case does not matter, nor a phone number's layout.",
        widget=_text_area(3, "+1 800 555 0100"),
    )

    def applied_to(self, policy: Policy) -> Policy:
        return structs.replace(policy, exceptions=_lines(self.cleaned_data["exceptions"]))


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
    def editing(cls, rule: Rule) -> "RuleForm":
        finder, match = finder_of(rule)
        initial = {"name": rule.name, "finder": finder, "action": rule.action, "match": match}
        return cls(initial=initial | {"replaces": fingerprint_of(rule)})

    def applied_to(self, policy: Policy) -> Policy:
        given: dict[str, Any] = self.cleaned_data
        match = _lines(given["match"]) if given["finder"] == "words" else given["match"]
        new = Rule(given["name"], action=given["action"], **{given["finder"]: match})  # type: ignore[arg-type]
        rules = [new if fingerprint_of(rule) == given["replaces"] else rule for rule in policy.rules]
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


def finder_of(rule: Rule) -> tuple[str, str]:
    if rule.words:
        return "words", "\n".join(rule.words)
    return ("pattern", rule.pattern) if rule.pattern else ("path", rule.path)


def fingerprint_of(shown: Rule | Policy) -> str:
    """Identifies what a link or a form is about, so that it acts on nothing else once a colleague has changed that."""
    return digest_of(repr(shown))[:16]
