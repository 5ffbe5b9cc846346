"""The list of runs: filters, sorting and paging."""

import math
from typing import Annotated, Literal, NotRequired, TypedDict, cast

import msgspec
from django.db.models import Exists, F, FloatField, OuterRef, Q, QuerySet
from django.db.models.expressions import Expression, RawSQL
from django.db.models.functions import Cast, Coalesce
from msgspec import Meta, field

from runs.models import Failure, Run, Status
from runs.queries import search
from runs.queries.params import ContentWithheld, Limit, Number, Query, QueryError, Text, Time
from runs.queries.summaries import RunSummary, summaries_of
from telemetry.redaction import possible_identities
from tenants.access import Access

# One unanswered turn outranks any wait.
DEAD_AIR_MS = 1e10
SORT_KEYS: dict[str, Expression | F] = {
    "newest": F("created_at"),
    "wait": Cast("unanswered_count", FloatField()) * DEAD_AIR_MS + Coalesce("worst_wait_ms", -1.0),
    "cost": Coalesce("cost_usd", -1.0),
    "errors": Cast("error_count", FloatField()),
}
SCORE = """
    CASE jsonb_typeof(scores -> %s)
    WHEN 'number' THEN (scores -> %s)::float WHEN 'boolean' THEN (scores -> %s)::bool::int END
"""
# A search tries this many runs per wanted result before it turns to the index.
FIRST_LOOK_FACTOR = 10
# Past this many false leads a search gives what it has, with a `next` to go on from.
MOST_CANDIDATES = 3000
CANDIDATES_AT_ONCE = 500

Place = tuple[float, int]
ErrorGroupId = Annotated[str, Meta(pattern=r"^[0-9a-f]{16}$")]


class RunQuery(Query):
    status: Literal["running", "success", "failed", "cancelled", "lost"] | None = None
    agent: Text | None = None
    version: Text | None = None
    environment: Text | None = None
    source: Text | None = None
    model: Text | None = None
    user_id: Text | None = None
    tag: dict[str, Text] = field(default_factory=dict)
    # NAME, NAME.min or NAME.max.
    score: dict[str, Text] = field(default_factory=dict)
    since: Time | None = None
    until: Time | None = None
    # Runs that were going on at some time in this range.
    active_since: Time | None = None
    active_until: Time | None = None
    has_errors: bool | None = None
    has_unanswered: bool | None = None
    min_wait_ms: Number | None = None
    error_group: ErrorGroupId | None = None
    q: Annotated[Text, Meta(description='Words that were all said in the run. "Quote" a phrase.')] | None = None
    sort: Literal["newest", "wait", "cost", "errors"] = "newest"
    limit: Limit = 50
    cursor: Text | None = None


class ListedRun(RunSummary):
    snippets: NotRequired[list[search.Snippet]]


class RunPage(TypedDict):
    runs: list[ListedRun]
    # The `cursor` of the following page.
    next: str | None


def list_runs(access: Access, query: RunQuery) -> RunPage:
    runs: QuerySet[Run] = filter_runs(access, query).annotate(place=SORT_KEYS[query.sort]).order_by("-place", "-id")
    if query.cursor:
        runs = _after(runs, _place_of(query.cursor))
    snippets: dict[int, list[search.Snippet]] = {}
    if query.q and query.q.strip():
        snippets, last = _search(runs, search.terms_of(query.q, access.tenant.pk), query.limit)
        ids = list(snippets)
    else:
        places = _places(runs, query.limit + 1)
        ids, last = [pk for _, pk in places[: query.limit]], places[-2] if len(places) > query.limit else None
    found = Run.objects.defer("sealed_memory").in_bulk(ids)
    page = [found[pk] for pk in ids if pk in found]
    rows = cast(list[ListedRun], summaries_of(access, page))
    for run, row in zip(page, rows, strict=True):
        if run.pk in snippets:
            row["snippets"] = snippets[run.pk]
    return {"runs": rows, "next": last and f"{last[0]!r}_{last[1]}"}


def filter_runs(access: Access, query: RunQuery) -> QuerySet[Run]:
    """Every filter but the words of `q`."""
    if (query.q or query.user_id) and not access.sees_content:
        raise ContentWithheld("Searching by words or by caller needs a member's access.")
    lookups = {
        "status": query.status,
        "agent": query.agent,
        "version": query.version,
        "environment": query.environment,
        "source": query.source,
        "model_names__contains": query.model and [query.model],
        "tags__contains": query.tag or None,
        "created_at__gte": query.since,
        "created_at__lt": min((end for end in (query.until, query.active_until) if end is not None), default=None),
        "content_expired": False if query.q else None,
    }
    runs = Run.objects.filter(tenant=access.tenant, listed=True)
    runs = runs.filter(*_conditions(access, query), **{name: v for name, v in lookups.items() if v is not None})
    for n, (name, value) in enumerate(query.score.items()):
        runs = _with_score(runs, f"score_{n}", name, value)
    return runs


def error_group_id(group: int) -> str:
    """As text, since JavaScript cannot hold a 64-bit number."""
    return group.to_bytes(8, signed=True).hex()


def _conditions(access: Access, query: RunQuery) -> list[Q | Exists]:
    conditions: list[Q | Exists] = []
    for wanted, counter in ((query.has_errors, "error_count"), (query.has_unanswered, "unanswered_count")):
        if wanted is not None:
            conditions.append(Q((f"{counter}__gt" if wanted else counter, 0)))
    if query.min_wait_ms is not None:
        conditions.append(Q(worst_wait_ms__gte=query.min_wait_ms) | Q(unanswered_count__gt=0))
    if (since := query.active_since) is not None:
        conditions.append(Q(status=Status.RUNNING) | Q(ended_at__gte=since) | Q(ended_at=None, last_ts__gte=since))
    if query.user_id:
        conditions.append(Q(user_key__in=_user_keys(access, query.user_id)))
    if query.error_group:
        group = int.from_bytes(bytes.fromhex(query.error_group), signed=True)
        conditions.append(Exists(Failure.objects.filter(run=OuterRef("pk"), tenant=access.tenant, group=group)))
    return conditions


def _user_keys(access: Access, user_id: str) -> list[int | None]:
    keys: list[int | None] = [access.tenant.hash(form) for form in possible_identities(user_id)]
    if "[" in user_id:
        keys += Run.objects.filter(tenant=access.tenant, user_id=user_id).values_list("user_key", flat=True)[:1]
    return keys


def _with_score(runs: QuerySet[Run], alias: str, parameter: str, value: str) -> QuerySet[Run]:
    name, _, bound = parameter.rpartition(".")
    lookup = {"min": "gte", "max": "lte"}.get(bound) if name else None
    name = name if lookup else parameter
    try:
        number = msgspec.convert({"true": "1", "false": "0"}.get(value, value), Number, strict=False)
    except msgspec.ValidationError:
        if lookup:
            raise QueryError(f"`score.{parameter}` must be a number.") from None
        return runs.filter(scores__contains={name: value})
    scored = runs.alias(**{alias: RawSQL(SCORE, [name] * 3, FloatField())})
    if lookup:
        return scored.filter(Q((f"{alias}__{lookup}", number)))
    return scored.filter(Q((alias, number)) | Q(scores__contains={name: value}))


def _place_of(cursor: str) -> Place:
    try:
        key, _, pk = cursor.partition("_")
        if math.isfinite(float(key)) and 0 <= int(pk) < 2**63:
            return float(key), int(pk)
    except ValueError:
        pass
    raise QueryError("`cursor` must be taken from the `next` of an earlier page.")


def _after(runs: QuerySet[Run], place: Place) -> QuerySet[Run]:
    return runs.filter(Q(place__lte=place[0]), Q(place__lt=place[0]) | Q(id__lt=place[1]))


def _places(runs: QuerySet[Run], most: int) -> list[Place]:
    return list(runs.values_list("place", "id")[:most])  # type: ignore[misc]


def _search(
    runs: QuerySet[Run], terms: list[search.Term], limit: int
) -> tuple[dict[int, list[search.Snippet]], Place | None]:
    """A common word fills the page from the first few runs. Only a rarer one needs the index."""
    found: dict[int, list[search.Snippet]] = {}
    if not terms:
        return found, None
    first_look = _places(runs, limit * FIRST_LOOK_FACTOR)
    holders = search.holders_among([pk for _, pk in first_look], terms)
    likely = set.intersection(*holders)
    last = _confirm([place for place in first_look if place[1] in likely], terms, limit, found)
    if last or len(first_look) < limit * FIRST_LOOK_FACTOR:
        return found, last
    further = search.looked_up(_after(runs, first_look[-1]), terms, [len(each) for each in holders])
    rest = _places(further, MOST_CANDIDATES)
    last = _confirm(rest, terms, limit, found)
    return found, last or (rest[-1] if len(rest) == MOST_CANDIDATES else None)


def _confirm(
    candidates: list[Place], terms: list[search.Term], limit: int, found: dict[int, list[search.Snippet]]
) -> Place | None:
    """Adds the true matches to `found`. Gives the place to go on from, if one more turned up than fits."""
    start, size = 0, limit + 1 - len(found)
    while batch := candidates[start : start + size]:
        snippets = search.snippets_of([pk for _, pk in batch], terms)
        for key, pk in batch:
            if pk in snippets and len(found) == limit:
                return key, pk + 1
            if pk in snippets:
                found[pk] = snippets[pk]
        start, size = start + size, min(size * 4, CANDIDATES_AT_ONCE)
    return None
