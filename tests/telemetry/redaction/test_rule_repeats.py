"""A tenant's rule follows speech, spacing and repeats, and wins over the built-in kinds."""

import json
import random

import msgspec
import pytest

from telemetry.redaction import Dialogue, Policy, Redactor, Rule
from tests.telemetry.redaction.scoring import Run

BADGE = r"badge (?P<value>\d{7})"
DIGITS = [
    "zero one two three four five six seven eight nine",
    "cero uno dos tres cuatro cinco seis siete ocho nueve",
    "zéro un deux trois quatre cinq six sept huit neuf",
    "null eins zwei drei vier fünf sechs sieben acht neun",
    "शून्य एक दो तीन चार पांच छह सात आठ नौ",
    "0 1 2 3 4 5 6 7 8 9",
]


def redactor(pattern=BADGE, action="replace", **settings):
    return Redactor(Policy(rules=(Rule("badge", pattern=pattern, action=action),), **settings), b"secret")


@pytest.mark.parametrize(
    ("pattern", "typed", "said"),
    [
        (BADGE, "badge «5531982»", "Badge «five five three one nine eight two»"),
        (BADGE, "badge «5531982»", "badge, um, «double five three, uh, nineteen eighty-two»"),
        (BADGE, "badge «5531982»", "badge: «553-1982»"),
        (BADGE, "badge «5531982»", "badge «5,531,982»"),
        (BADGE, "badge «5531982»", "badge%20«553%2D1982»"),
        (BADGE, "badge «5531982»", "badge «paanch paanch teen ek nau aath do»"),
        (r"badge (?P<value>\d+)", "badge «5531982»", "badge «553 1982»"),
        (r"badge (?P<value>\w+)", "badge «K553»", "badge «kilo five five three»"),
        (r"\b77\d{5}\b", "«7712345»", "a «seven seven one two three four five»"),
        (r"EMP-\d{5}", "«EMP-55319»", "«e m p five five three one nine»"),
        (r"EMP-\d{5}", "«EMP-55319»", "«Echo Mike Papa dash 55 319»"),
        (r"EMP-\d{5}", "«EMP-55319»", "«emp 55319»"),
        (r"[A-Z]{2}\d{4}[A-Z]", "«KB5531X»", "«K as in king, B, five five three one, X»"),
        (r"[A-Z]{2}\d{4}", "«KB5531»", "«KB 5531»"),
        (r"hotel (?P<value>(?:\d{2}[-/]){2}\d)", "hotel «55-31-9»", "hotel «five five three one nine»"),
    ],
)
def test_a_pattern_matches_what_is_said_or_spaced_with_the_typed_values_pseudonym(pattern, typed, said):
    own = redactor(pattern, "pseudonymise")
    lead = typed.partition("«")[0]
    pseudonym = own.text(typed.replace("«", "").replace("»", "")).removeprefix(lead)
    redacted = f"it is {said.partition('«')[0]}{pseudonym} I think"

    assert pseudonym.startswith("[badge:")
    assert own.text(f"it is {said} I think".replace("«", "").replace("»", "")) == redacted
    assert own.text(redacted) == redacted


def test_a_typed_values_pseudonym_never_changes():
    assert redactor(action="pseudonymise").text("badge 5531982") == "badge [badge:nkmmommnepmloebj]"


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (BADGE, "badge five five three, and room 1982"),
        (r"[A-Z]{2}\d{4}", "it is five five three one"),
        (r"\b\d{4}\b", "it costs 12.50 at 10:30, order five five three one nine"),
        (r"A\d+", "a 20 minute wait, a two"),
        (r"EMP\d{5}", "emp55319 and temp 55319"),
    ],
)
def test_a_pattern_spares_speech_that_would_not_match_if_typed(pattern, text):
    assert redactor(pattern).text(text) == text


def test_a_word_list_matches_a_spelling():
    own = Redactor(Policy(rules=(Rule("drug", words=("Zoloft",)),)), b"secret")

    assert own.text("that is z o l o f t, thanks") == "that is [drug], thanks"


@pytest.mark.parametrize("action", ["replace", "pseudonymise", "drop"])
def test_repeats_go_from_read_backs_tool_arguments_and_earlier_events(action):
    own, rng = redactor(action=action), random.Random(2)
    for _ in range(40):
        value = str(rng.randrange(10**6, 10**7))
        gone, run = own.text(f"badge {value}").removeprefix("badge "), Run(own)
        ways = [value, f"{value[:3]}-{value[3:]}", *(" ".join(w.split()[int(n)] for n in value) for w in DIGITS)]
        first, given, again = rng.choices(ways, k=3)

        said = run.say(f"A: Is it {first}?", f"I have badge {given}", f"A: Thanks, {again}, is that right?")
        arguments = {"who": int(value), "q": value, "url": f"/b?n%3D{value}"}
        tool = run.post({"args": arguments, "json": json.dumps({"n": float(value)}), "duration_ms": int(value)})

        assert said == [f"Is it {gone}?", f"I have badge {gone}", f"Thanks, {gone}, is that right?"]
        assert tool["args"] == {"who": gone, "q": gone, "url": f"/b?n%3D{gone}"}
        assert (json.loads(tool["json"]), tool["duration_ms"]) == ({"n": gone}, int(value))


def test_a_short_value_is_spared_where_it_is_a_price_or_a_count():
    run = Run(redactor(r"badge (?P<value>\d{4})"))

    assert run.say("badge 4821", "A: So 48 21. That is $4821.")[1] == "So [badge]. That is $4821."
    assert run.post({"badge_id": 4821, "count": 4821}) == {"badge_id": "[badge]", "count": 4821}


def test_a_path_rule_remembers_only_what_is_distinctive():
    run = Run(Redactor(Policy(rules=(Rule("crm", path="customer"),)), b"secret"))
    notes = "asked about the refund for a cracked kettle"
    run.post({"customer": {"tier": "gold", "visits": 12, "code": "KB-55319", "drug": "Zoloft", "notes": notes}})

    assert run.say("A: The gold kettle, 12 of them, cracked", f"A: K B five five three one nine, zoloft, {notes}") == [
        "The gold kettle, 12 of them, cracked",
        "[crm], [crm], [crm]",
    ]


def test_a_broad_rule_does_not_make_a_run_forget_other_values():
    run = Run(Redactor(Policy(rules=(Rule("crm", path="rows"),)), b"secret"))
    run.say("my pin is 4821")
    run.post({"rows": [f"row-{n}" for n in range(1000, 1300)]})

    assert run.say("A: So 4821?")[-1] == "So [pin]?"


def test_a_rule_wins_over_a_built_in_kind_and_none_of_that_kinds_value_is_left():
    own = redactor(action="pseudonymise")
    gone, run = own.text("badge 5531982").removeprefix("badge "), Run(own)

    assert run.say("badge 5531982", "my phone number is 5531982", "A: What's your PIN?", "five five three 1982") == [
        f"badge {gone}",
        f"my phone number is {gone}",
        "What's your PIN?",
        gone,
    ]
    assert run.post({"phone": 5531982, "password": "badge 5531982 x"}) == {"phone": gone, "password": gone}
    assert redactor(r"553\d{4}", "pseudonymise").text("call +1 415 5531982 now") == f"call {gone} now"


def test_a_card_that_a_rule_covers_is_still_remembered():
    said = Run(redactor(r"4539 \d{4}")).say("card 4539 1488 0343 6467", "A: then 0343 6467?")

    assert said == ["card [badge]", "then [card]?"]


def test_an_exception_stays_when_it_is_said_and_a_rule_outlives_a_kind_of_its_name():
    said = "badge five five three one nine eight two"
    named_alike = Redactor(Policy(("pin",), (Rule("pin", pattern=BADGE),)), b"secret")

    assert redactor(exceptions=("5531982",)).text(said) == said
    assert Run(named_alike).say(said, "A: 5531982?") == ["badge [pin]", "[pin]?"]


def test_a_state_from_before_rules_were_remembered_still_opens():
    state = msgspec.msgpack.encode([[], [["pin", "digits", "4821"]], 1])

    assert Dialogue(redactor(), state).apply("so 4821") == "so [pin]"


@pytest.mark.parametrize("number", ["55319", "five five three one nine"])
@pytest.mark.parametrize(
    ("lead", "is_repeat"), [("ending", True), ("it ends", True), ("booking", True), ("the total is", False)]
)
def test_a_repeat_goes_under_another_label_but_not_as_an_amount(lead, number, is_repeat):
    said = Run(redactor(r"EMP-\d{5}")).say("EMP-55319", f"{lead} {number}")

    assert said == ["[badge]", f"{lead} {'[badge]' if is_repeat else number}"]


def test_a_short_value_is_spared_where_it_is_another_reference():
    said = Run(redactor(r"badge (?P<value>\d{4})")).say("badge 4821", "room 4821", "ending 4821")

    assert said == ["badge [badge]", "room 4821", "ending [badge]"]
