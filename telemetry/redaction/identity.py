"""One spelling for a caller's id, however it was typed."""

import re
import unicodedata
from urllib.parse import unquote

DIALLED = re.compile(
    r"(?:(?:tel|sips?|callto|whatsapp|sms):/{0,2}|sip_)?(?P<number>\(?\+?[\d\s().\-/‐-―]{7,30})(?:[@;].*)?", re.I
)
EMAIL = re.compile(r"(?:mailto:)?([^\s@]+@[^\s@]+\.[^\s@]+)", re.I)
DATE_OR_ADDRESS = re.compile(r"\d{4}-\d\d-\d\d|\d{1,3}(?:\.\d{1,3}){3}")


def normalise_identity(identity: str) -> str:
    """The form of a user id to hash: phone numbers in E.164, emails case-folded, anything else unchanged."""
    typed = "".join(c for c in unicodedata.normalize("NFKC", identity) if unicodedata.category(c) != "Cf").strip()
    dialled = DIALLED.fullmatch(unquote(typed))
    is_mailbox = "@" in typed and not typed.lower().startswith(("sip", "tel"))
    if dialled and not is_mailbox and not DATE_OR_ADDRESS.fullmatch(typed):
        return canonical_phone(dialled["number"]) or identity
    if email := EMAIL.fullmatch(typed):
        return email[1].casefold()
    return identity


def canonical_phone(number: str) -> str | None:
    """E.164 where the country is stated or the number has North American form; otherwise its digits."""
    digits = "".join(str(int(c)) for c in number.replace("(0)", "") if c.isdecimal())
    if not 7 <= len(digits) <= 17:
        return None
    if "+" in number:
        return _international(digits)
    if prefix := re.match(r"(?:00|011)(?=[1-9]\d{9})", digits):
        return _international(digits[prefix.end() :])
    if re.fullmatch(r"[2-9]\d{9}", digits):
        return f"+1{digits}"
    return _international(digits) if len(digits) > 10 and is_dialable(digits) else digits


def is_dialable(digits: str) -> bool:
    """Whether the digits are a country code and a number of the right length for that country."""
    import phonenumbers  # Its tables cost memory that a process without phone ids never needs.

    try:
        return phonenumbers.is_possible_number(phonenumbers.parse(f"+{digits}"))
    except phonenumbers.NumberParseException:
        return False


def _international(digits: str) -> str:
    import phonenumbers

    try:
        return phonenumbers.format_number(phonenumbers.parse(f"+{digits}"), phonenumbers.PhoneNumberFormat.E164)
    except phonenumbers.NumberParseException:
        return f"+{digits}"
