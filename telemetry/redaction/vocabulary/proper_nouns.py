"""Large lists of names from many languages, and of places. `proper_nouns.LICENSE` credits their sources.

Almost any short word is a name somewhere, so an entry is evidence only where the sentence leaves room for a person.
"""

from functools import cache
from pathlib import Path

from telemetry.redaction.folding import words_of
from telemetry.redaction.vocabulary.people import GIVEN_NAMES, SURNAMES

# Callers pay, ask and write to these as they would to a person, and the lists hold some of them as names.
BRANDS = words_of("""alexa siri cortana gemini claude copilot chatgpt openai anthropic twilio zendesk salesforce hubspot
    shopify jira asana trello kafka jenkins redis postgres mysql django linux gmail yahoo hotmail skype instagram
    twitter tiktok linkedin youtube spotify hulu disney ebay etsy walmart costco ikea tesco aldi lidl zara nike adidas
    sephora starbucks mcdonald mcdonalds venmo zelle revolut monzo klarna paytm cashapp coinbase bitcoin barclays hsbc
    citi citibank santander natwest lloyds schwab amex mastercard aetna cigna humana kaiser geico allstate medicare
    medicaid verizon comcast xfinity vodafone fedex dhl usps lyft airbnb expedia hilton marriott hyatt sheraton avis
    hertz lufthansa ryanair tesla toyota honda nissan audi kia sony dell lenovo pepper christmas easter thanksgiving
    halloween europe asia africa america england scotland wales britain""")


def is_given_name(word: str) -> bool:
    return word in GIVEN_NAMES or (word in _entries("given_names") and word not in BRANDS)


def is_family_name(word: str) -> bool:
    return word in SURNAMES or (word in _entries("family_names") and word not in BRANDS)


def is_place_name(name: str) -> bool:
    """The name may be one word, or two with a space between them."""
    return name in _entries("place_names")


@cache
def _entries(listing: str) -> frozenset[str]:
    return frozenset(Path(__file__).with_name(f"{listing}.txt").read_text(encoding="ascii").splitlines())
