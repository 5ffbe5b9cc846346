"""Writes genai-prices' bundled data to standard output as `Provider`s.

It runs as a process of its own, since the library would otherwise stay in each worker's memory.
"""

import sys
from datetime import UTC, datetime, time
from typing import Any

from genai_prices import types
from genai_prices.data_snapshot import get_snapshot
from msgspec import Raw, msgpack

from runs.pricing.listings import Listing, NamePattern, Period, Provider
from runs.pricing.rates import Rates

# This maps each of the library's units to our name for it and a divisor. No source reports its other units, such as
# images and searches.
UNITS = {
    "input_mtok": ("input", 1),
    "output_mtok": ("output", 1),
    "cache_read_mtok": ("cached", 1),
    "cache_write_mtok": ("cache_write", 1),
    "output_reasoning_mtok": ("reasoning", 1),
    "input_audio_mtok": ("audio_input", 1),
    "output_audio_mtok": ("audio_output", 1),
    "cache_audio_read_mtok": ("audio_cached", 1),
    "input_mchars": ("characters", 1),
    "audio_hours": ("minute", 60),
    "input_audio_hours": ("minute", 60),
    "requests_kcount": ("request", 1000),
}


def _provider(provider: types.Provider) -> Provider:
    listings = [_listing(provider, model) for model in provider.models]
    names, own_models = (
        _clause(clause) if clause else None for clause in (provider.provider_match, provider.model_match)
    )
    return Provider(
        provider.id, names, own_models, provider.fallback_model_providers or [], Raw(msgpack.encode(listings))
    )


def _clause(clause: Any) -> NamePattern:
    [(kind, value)] = vars(clause).items()
    return kind, [_clause(part) for part in value] if isinstance(value, list) else value


def _listing(provider: types.Provider, model: types.ModelInfo) -> Listing:
    prices = model.prices if isinstance(model.prices, list) else [types.ConditionalPrice(prices=model.prices)]
    return Listing(model.id, _clause(model.match), [_period(each) for each in prices], _least_seconds(provider, model))


def _period(price: types.ConditionalPrice) -> Period:
    given = {name: value for name in UNITS if (value := vars(price.prices).get(name)) is not None}
    steps = {tier.start for value in given.values() if isinstance(value, types.TieredPrices) for tier in value.tiers}
    period = Period([(step, _rates(given, step)) for step in (-1, *sorted(steps))])
    match price.constraint:
        case types.StartDateConstraint(start_date=day):
            period.since = datetime.combine(day, time(), UTC).timestamp()
        case types.TimeOfDateConstraint(start_time=begins, end_time=ends):
            period.daily = _second_of_day(begins), _second_of_day(ends)
    return period


def _second_of_day(moment: time) -> int:
    return int(datetime.combine(datetime.fromtimestamp(0, UTC), moment, moment.tzinfo or UTC).timestamp())


def _rates(given: dict[str, Any], step: int) -> Rates:
    rates = {}
    for name, price in given.items():
        if isinstance(price, types.TieredPrices):
            price = [price.base, *(tier.price for tier in price.tiers if tier.start <= step)][-1]
        ours, divisor = UNITS[name]
        rates[ours] = float(price) / divisor
    return Rates(**rates)


def _least_seconds(provider: types.Provider, model: types.ModelInfo) -> float:
    """A minimum charge is in the library's code and not in its data, so it is found by pricing a brief call."""
    if not vars(model.get_prices(datetime.now(UTC))).get("audio_hours"):
        return 0
    second, hour = (
        model.calc_price(types.Usage(audio_seconds=seconds, input_audio_seconds=seconds), provider).total_price
        for seconds in (1, 3600)
    )
    billed = round(second / hour * 3600)
    return billed if billed > 1 else 0


if __name__ == "__main__":
    sys.stdout.buffer.write(msgpack.encode([_provider(provider) for provider in get_snapshot().providers]))
