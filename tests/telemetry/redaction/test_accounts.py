import pytest

from telemetry.redaction import Policy, Redactor, Rule
from tests.telemetry.redaction.scoring import REDACTOR, Run


@pytest.mark.parametrize(
    ("said", "stored"),
    [
        ("my account number is 7730019", "my account number is [account]"),
        ("Member ID 882-14-0093A, thanks", "Member ID [account], thanks"),
        ("Policy HX-2291-8840 covers 2 drivers", "Policy [account] covers 2 drivers"),
        ("It is about policy TO-5530817-C, the roof", "It is about policy [account], the roof"),
        ("the passcode on the account should be thirty one seventy six", "the passcode on the account should be [pin]"),
        ("Policy no. POLX-99120.", "Policy no. [account]."),
        ("MRN: 00451923", "MRN: [account]"),
        ("the member id on my card is x j k four four one nine", "the member id on my card is [account]"),
        ("4471 is my membership number", "[account] is my membership number"),
        ("meine Kundennummer ist vier sieben eins eins", "meine Kundennummer ist [account]"),
        ("account number 4111 1111 1111 1111", "account number [card]"),
    ],
)
def test_a_labelled_number_goes(said, stored):
    assert Run().say(said) == [stored]


@pytest.mark.parametrize(
    "lines",
    [
        ["The balance on my account is 12000, and I have been a member since 2011."],
        ["The policy is 30 days, and the account ending in 4417 was charged $120."],
        ["A: Your confirmation number is 4471920."],
        ["A: What's your order number?", "four four seven one nine"],
        ["A: What's your booking reference?", "k 1 x 7 v 3"],
        ["A: What's the confirmation number on your ticket?", "448129"],
        ["A: What's your account number?", "I only have the order number, 55821"],
        ["A: What's your account number?", "no idea, I joined in 2019"],
        ["A: Thanks for the account number. How much would you like to pay?", "250"],
    ],
)
def test_references_amounts_and_years_stay(lines):
    assert Run().say(*lines) == [line.removeprefix("A: ") for line in lines]


def test_an_answer_goes_with_its_parts_and_repeats():
    run = Run()
    stored = run.say("A: What's your member number?", "seven seven one", "four two two nine", "A: So, 771-4229?")

    assert stored[1:] == ["[account]", "[account]", "So, [account]?"]
    assert run.post({"arguments": {"q": 7714229}}) == {"arguments": {"q": "[account]"}}


def test_a_number_with_letters_goes_when_it_is_typed_later():
    stored = Run().say("A: And the policy number?", "h x two two nine one", "A: I found HX-2291.")

    assert stored[1:] == ["[account]", "I found [account]."]


def test_a_key_that_names_the_number_is_enough():
    fields = {"accountNumber": 7730019, "member_id": "XJK44190", "mrn": "0045", "order_number": "7730020"}

    assert list(REDACTOR.scan(fields).fields.values()) == ["[account]"] * 3 + ["7730020"]


@pytest.mark.parametrize("disabled", [(), ("account",)])
def test_a_tenants_rule_of_the_same_name_works_whether_the_kind_is_on_or_off(disabled):
    rules = (Rule("account", pattern=r"ZQ\d{3}"), Rule("account", path="wallet"))
    redactor = Redactor(Policy(disabled, rules), b"secret")
    labelled = "policy number 7730019" if disabled else "policy number [account]"

    stored = redactor.scan({"a": "see ZQ123", "wallet": "blue", "b": "policy number 7730019"}).fields

    assert stored == {"a": "see [account]", "wallet": "[account]", "b": labelled}
