"""A drain's statements are prepared and planned once, perhaps while the tables are still empty."""

import pytest
from django.db import connection, transaction

from common.sql import query
from runs.scheduling.drain import drain
from telemetry.inbox.claims import Claim
from telemetry.inbox.posts import PostRow
from telemetry.models import Post
from tests.readers import call, turn
from tests.runs.senders import said

ROWS_READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = 'public'::regnamespace
"""


def rows_read_for_a_call(sender, run_id):
    [(before,)] = query(ROWS_READ)
    events = call(run_id, turn("Where is my parcel?"), turn("Thank you"))
    for half in (events[: len(events) // 2], events[len(events) // 2 :]):
        sender.queue(half)
        drain(sender.tenant.pk)
    [(after,)] = query(ROWS_READ)
    return after - before


def flood(sender, posts):
    letter = PostRow.of(sender.tenant.pk, 0, "events", b"[]")
    Post.objects.bulk_create(Post(**letter._asdict()) for _ in range(posts))


@pytest.mark.parametrize("analysed", [False, True], ids=["on empty tables", "while one tenant filled the inbox"])
def test_plans_that_were_made_early_read_no_more_rows_once_tables_are_large(sender, other_sender, analysed):
    if analysed:
        flood(other_sender, 1_000)
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE telemetry_post")
    for number in range(3):
        rows_read_for_a_call(sender, f"early-{number}")

    sender.post([said("user", "hello", run_id=f"run-{number}", id="1") for number in range(300)])
    flood(other_sender, 1_000)

    assert 0 < rows_read_for_a_call(sender, "late") < 150


@pytest.mark.django_db(transaction=True)
def test_waiting_for_a_turn_keeps_the_prepared_statements(sender):
    for _ in range(3):
        sender.post(said("user", "hello"))
    prepared = "SELECT count(*) FROM pg_prepared_statements"
    [(before,)] = query(prepared)

    with transaction.atomic():
        claim = Claim(sender.tenant.pk)
        claim.ahead = [0]
        assert claim.await_turn()

    assert query(prepared)[0][0] >= before > 10
