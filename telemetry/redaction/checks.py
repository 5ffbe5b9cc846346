"""Whether digits can be a card or a phone number, judged with no context."""

import re

from stdnum import luhn

MAJOR_CARD = re.compile(r"(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6011|6[45]\d\d|35\d\d|62\d\d)\d{12}|3[47]\d{13}")
ANY_CARD = re.compile(r"[3-6]\d{12,18}|(?:2[2-7]|8[12])\d{14}")
NORTH_AMERICAN = re.compile(r"1?([2-9]\d{9})")
COUNTING = "0123456789101112131415 109876543210"


def is_major_card(digits: str) -> bool:
    """Checks for a major network's card. That is so seldom true by chance that it outweighs a label such as "order"."""
    return MAJOR_CARD.fullmatch(digits) is not None and luhn.is_valid(digits)


def is_card(digits: str) -> bool:
    return ANY_CARD.fullmatch(digits) is not None and luhn.is_valid(digits)


def is_phone(digits: str, regions: tuple[str, ...] = ("US", "GB", "FR", "DE")) -> bool:
    """Whether this is a number in service as dialled within one of the regions, with any leading zero."""
    if not 9 <= len(digits) <= 14 or digits in COUNTING:
        return False
    national = NORTH_AMERICAN.fullmatch(digits) if "US" in regions else None
    if national and ("555" in (national[1][:3], national[1][3:6]) or is_in_service(digits, "US")):
        return True
    if digits.startswith("0"):
        abroad = (region for region in regions if region != "US" or digits.startswith("011"))
        return len(digits) >= 10 and (digits.startswith("07") or any(is_in_service(digits, r) for r in abroad))
    return any(is_in_service(digits, region) for region in regions if region in ("IN", "ES"))


def is_in_service(number: str, region: str | None = None) -> bool:
    import phonenumbers  # Its tables cost memory that many processes never need.

    if region in ("GB", "FR", "DE") and re.match("0[1-9]", number):  # Parsing costs five times more.
        national = phonenumbers.PhoneNumber(phonenumbers.country_code_for_region(region), int(number))
        return phonenumbers.is_valid_number(national)
    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(number, region))
    except phonenumbers.NumberParseException:
        return False
