"""Finding a model's published price, under whatever names a sender gave it and its provider."""

import re
import subprocess
import sys
from collections.abc import Iterator
from functools import cache, lru_cache

from django.conf import settings
from msgspec import msgpack

from runs.pricing.listings import Listing, Provider, matches
from runs.pricing.rates import Tariff

DATE = re.compile(r"-(20\d\d)-?(\d\d)-?(\d\d)(?=$|[-:])")
PREFIXED = re.compile(r"([^/]+)/(.+)|([a-z_-]+):(.+)")
# A model on someone's own machines has no list price, whoever made it.
SELF_HOSTED = re.compile(r"ollama|vllm|lm.?studio|llama.?cpp|local|^\d+\.\d+\.\d+\.\d+")
# Many services use this provider's protocol, so senders report them under its name.
IMITATED = "openai"


class Published:
    def __init__(self, provider: Provider, listing: Listing) -> None:
        self.name = f"{provider.id}/{listing.model}"
        self._periods = [
            (period, [(step, Tariff(rates, listing.least_seconds)) for step, rates in reversed(period.tiers)])
            for period in reversed(listing.periods)
        ]
        [(_, tiers), *earlier] = self._periods
        self._only = None if earlier or len(tiers) > 1 else tiers[0][1]

    def tariff(self, ts: float, tokens_in: int | None) -> Tariff:
        if self._only:
            return self._only
        tiers = next((tiers for period, tiers in self._periods if period.covers(ts)), self._periods[-1][1])
        return next(tariff for step, tariff in tiers if (tokens_in or 0) > step)


@cache
def providers() -> dict[str, Provider]:
    command = [sys.executable, "-m", "runs.pricing.extract"]
    packed = subprocess.run(command, cwd=settings.BASE_DIR, stdout=subprocess.PIPE, check=True).stdout
    return {provider.id: provider for provider in msgpack.decode(packed, type=list[Provider])}


@lru_cache(maxsize=2048)
def published(provider_name: str, model: str) -> Published | None:
    """Both names are in lower case."""
    for provider, name in _lookups(provider_name, model):
        if listing := _listed(provider, name):
            return Published(provider, listing)
    return None


def undated(model: str) -> str:
    return DATE.sub("", model)


def letters_of(name: str) -> str:
    return "".join(filter(str.isalnum, name))


def _lookups(provider_name: str, model: str) -> Iterator[tuple[Provider, str]]:
    """Yields each provider to look in and the model name to look for, from the most to the least certain."""
    if SELF_HOSTED.search(provider_name):
        return
    provider = _provider_called(provider_name)
    prefixed = PREFIXED.fullmatch(model)
    prefix, bare = filter(None, prefixed.groups()) if prefixed else ("", model)
    if provider:
        yield provider, model
    if provider and provider.id != IMITATED:
        yield provider, bare
        return
    if prefixed:
        yield from _lookups(prefix, bare)
    if not SELF_HOSTED.search(prefix):
        yield from ((maker, model) for maker in providers().values() if matches(maker.own_models, model))


def _provider_called(name: str) -> Provider | None:
    """Finds a provider by its id, a class name such as `GroqLLMService`, or a host such as `api.groq.com`."""
    known = providers().values()
    for part in map(letters_of, (name, *name.split("."))):
        if found := [provider for provider in known if part.startswith(letters_of(provider.id))]:
            return max(found, key=lambda provider: len(provider.id))
    return next((provider for provider in known if matches(provider.names, name)), None)


def _listed(provider: Provider, model: str) -> Listing | None:
    sellers = [provider, *(providers()[other] for other in provider.resells)]
    listings = [listing for seller in sellers for listing in msgpack.decode(seller.listings, type=list[Listing])]
    spellings = dict.fromkeys((model, DATE.sub(r"-\1-\2-\3", model), undated(model)))
    return next((listing for name in spellings for listing in listings if matches(listing.names, name)), None)
