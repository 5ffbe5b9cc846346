import html
import json
import random
from urllib.parse import quote, quote_plus

import pytest

from tests.telemetry.redaction.scoring import REDACTOR, Run

CARD = "4111111111111111"


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("GET /a?to=jo%2540gmail.com&n=1%25", "GET /a?to=[email]&n=1%25"),
        ("next=%252Fa%253Fto%253Djo%252540gmail%252Ecom%2526n", "next=%252Fa%253Fto%253D[email]%2526n"),
        ("to%2Cjo%40gmail.com", "to%2C[email]"),
        ("?to=jo+shop%40gmail.com and jo+shop@gmail.com", "?to=[email] and [email]"),
        ("?q=write+to+jo%40gmail.com+today", "?q=write+to+[email]+today"),
        ("?q=call+%2B1+415+555+0132&n=2", "?q=call+[phone]&n=2"),
        ("?c=4111+1111+1111+1111&n=2", "?c=[card]&n=2"),
        ("?q=my+name+is+Jos%C3%A9+Okoye&n=2", "?q=my+name+is+[name]&n=2"),
        ("?first_name=Zuri%20Okoye&password=ab%26cd12&n=2", "?first_name=[name]&password=[secret]&n=2"),
        (r'got {"phone":"\u002B14155550132"}', 'got {"phone":"[phone]"}'),
        (r"got {\"to\":\"\\u002B442079460321\", \"n", r"got {\"to\":\"[phone]\", \"n"),
        (r"b'caf\xc3\xa9\njo\x40gmail.com\n'", r"b'caf\xc3\xa9\n[email]\n'"),
        (r"born 17\/03\/1984 ok", "born [dob] ok"),
        (r"jo\100gmail.com, jo\U00000040gmail.com, jo=40gmail.com", "[email], [email], [email]"),
        ("&lt;jo&#x40;gmail&period;com&gt; jo&amp;#64;gmail.com", "&lt;[email]&gt; [email]"),
        ("4111&nbsp;1111&nbsp;1111&nbsp;1111&nbsp;ok", "[card]&nbsp;ok"),
        (f"\x1b[31m{CARD}\x1b[0m", "\x1b[31m[card]\x1b[0m"),
        (f"no\x1b[1;31m{CARD}\x1b[0mok", "no\x1b[1;31m[card]\x1b[0mok"),
        (rf"\033[1m{CARD} \u001b[1m{CARD} \e[1m{CARD}", r"\033[1m[card] \u001b[1m[card] \e[1m[card]"),
        ("41111111\x1b[1m11111111 \x1b[32mjo\x1b[0m@gmail.com", "[card] \x1b[32m[email]"),
        (f"[31m{CARD}[0m \x9b31m{CARD}", "[31m[card][0m \x9b31m[card]"),
        (r'got {"password":"ab\"cd12", "api_key":"cut-sho', 'got {"password":"[secret]", "api_key":"[secret]'),
        (f"sent {CARD}L or 4,111,111,111,111,111.00", "sent [card] or [card]"),
        (f"paid with {CARD}.0.", "paid with [card]."),
        ("{'n': 4.111111111111111e+15, 'm': 3.78282246310005E14}", "{'n': [card], 'm': [card]}"),
        (f'{{"n": {CARD}.0, "m": 4.111111111111111e+15}}', '{"n": "[card]", "m": "[card]"}'),
    ],
)
def test_an_escape_hides_no_value_and_the_rest_keeps_its_spelling(text, redacted):
    assert REDACTOR.text(text) == redacted
    assert REDACTOR.text(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        r"C:\new\table\100 at 100% or 50%25 &amp; \x1b[31mred\x1b[0m",
        "2027-01-02T05:18:02+00:00, 1+2+3=6, c++, ?q=red+shoes+size+42",
        f"0.{CARD}, 4111111111111112.0, 1.798804800000209e+15, 4.111111111111111e-15",
    ],
)
def test_escapes_that_hide_nothing_stay(text):
    assert REDACTOR.text(text) == text


def test_an_escaped_value_is_found_anywhere_in_a_long_text():
    padding = "so " * 2000

    assert REDACTOR.text(f"{padding}jo%2540gmail.com {padding}\\n") == f"{padding}[email] {padding}\\n"


def test_an_escaped_repeat_and_an_escaped_id_go():
    run = Run()
    run.say("My name is Zoë Okoye")

    assert run.post({"url": "/find?q=Zo%25C3%25AB%2520Okoye&n=1"}) == {"url": "/find?q=[name]&n=1"}
    assert REDACTOR.identifier("call-jo%2540gmail.com").startswith("[email:")


def test_any_mix_of_encodings_hides_nothing():
    def signs(form):
        return lambda text: "".join(c if c.isalnum() or c == " " else form.format(ord(c)) for c in text)

    encodings = [quote, quote_plus, html.escape, lambda text: json.dumps(text)[1:-1]]
    encodings += map(signs, (r"\u{:04x}", r"\x{:02x}", "&#{};", "%{:02X}"))
    values = {"zelda.q@example.org": "email", "+44 20 7946 0321": "phone", "4539-1488-0343-6467": "card"}
    rng = random.Random(1)
    for _ in range(600):
        value, kind = rng.choice(list(values.items()))
        parts = ["q=we got it, <", value, "> so all is well"]
        for encode in rng.choices(encodings, k=rng.randint(1, 2)):
            parts = list(map(encode, parts))

        assert REDACTOR.text("".join(parts)) == f"{parts[0]}[{kind}]{parts[2]}", parts
