"""Clearing out the labels that earlier releases left: series with no measurement, and scores' free text."""

from functools import partial

from django.db.models import Q

from common.sql import query_afresh
from runs.derive.score_texts import without_score_text
from runs.formats.times import END_OF_TIME
from runs.models import Run
from runs.rewrite.batches import FailureIsolator, first_batch, in_groups
from runs.rewrite.mending import mend_runs
from runs.rewrite.optimistic import rewrite_runs
from runs.rollups.relabelling import relabel_kept
from runs.store import log
from telemetry.sources.scores import is_free_text
from tenants.models import Tenant

WORDED_SCORES = """
    SELECT DISTINCT key, value #>> '{}' FROM runs_run, jsonb_each(scores)
    WHERE tenant_id = %s AND jsonb_typeof(value) = 'string'
"""


def tidy_labels(tenant: Tenant) -> None:
    texts = [{score: value} for score, value in query_afresh(WORDED_SCORES, tenant.pk) if is_free_text(value)]
    isolator = FailureIsolator()
    for group in in_groups(texts):
        runs = tenant.runs.filter(Q(*(Q(scores__contains=each) for each in group), _connector=Q.OR)).order_by("pk")
        after = 0
        while batch := first_batch(runs.filter(pk__gt=after)):
            isolator.run(partial(rewrite_runs, tenant, work=mend_runs), batch)
            after = batch[-1].pk
    relabel_kept(tenant)


def has_text_among_facts(run: Run) -> bool:
    """The log is searched, since the run shows only the latest value of each score."""
    remarks = log.remarks(run, -END_OF_TIME, END_OF_TIME) if run.scores else ()
    return any(without_score_text(event.facts) is not event.facts for event in remarks)
