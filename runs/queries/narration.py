"""A run in plain words. A viewer's lines are made from facts alone."""

from typing import TypedDict

from runs.models import Run
from runs.queries.events import PageQuery, event_page
from telemetry.narration import narrate
from tenants.access import Access


class NarrationPage(TypedDict):
    lines: list[str]
    next: int | None


def narration_page(access: Access, run: Run, query: PageQuery) -> NarrationPage:
    page = event_page(access, run, query)
    return {"lines": list(narrate(page["events"])), "next": page["next"]}
