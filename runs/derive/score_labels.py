"""Scores whose values are words. Each word is a metric of its own, so a tenant's words must be bounded."""

from collections import defaultdict
from functools import cached_property

from runs.models import Series
from telemetry.sources.facts import Facts
from telemetry.sources.scores import LONGEST_LABEL, TEXT_NOTE, is_free_text
from tenants.models import Tenant

# A score has at most this many labels. Drains that run at the same moment can each admit up to this many.
MOST_LABELS = 20
# `score.NAME=*` counts every label of that score, which makes each one's share known.
ANY, OTHER = "*", "(other)"


def label_in(metric: str) -> tuple[str, str] | None:
    """`score.outcome=booked` gives `score.outcome` and `booked`."""
    score, equals, label = metric.partition("=")
    return (score, label) if equals and score.startswith("score.") else None


def charted_name(metric: str) -> str:
    """Earlier releases gave a score's free text a metric of its own. Such a metric counts as `OTHER`."""
    found = label_in(metric)
    return f"{found[0]}={OTHER}" if found and is_free_text(found[1]) else metric


class ScoreLabels:
    """Admits the labels of a tenant's scores. It caches those that it has seen, so use one instance per drain."""

    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant

    def measure(self, facts: Facts) -> None:
        """Sets the measures of a score whose value is a word: one for its label, and one for `ANY`."""
        notes = dict(facts.notes)
        if facts.measures or "score" not in notes or not ("value" in notes or TEXT_NOTE in facts.notes):
            return
        score, label = f"score.{notes['score']}", notes.get("value", OTHER)
        known = self._known[score]
        if len(known) < MOST_LABELS and len(label) <= LONGEST_LABEL and label not in (ANY, OTHER):
            known.add(label)
        facts.measures = ((f"{score}={label if label in known else OTHER}", 1), (f"{score}={ANY}", 1))

    @cached_property
    def _known(self) -> dict[str, set[str]]:
        known = defaultdict(set)
        series = Series.objects.filter(tenant=self._tenant, metric__startswith="score.", metric__contains="=")
        for metric in series.values_list("metric", flat=True).distinct():
            if (found := label_in(charted_name(metric))) and found[1] not in (ANY, OTHER):
                known[found[0]].add(found[1])
        return known
