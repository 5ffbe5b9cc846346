import pytest
from django.db import DataError, IntegrityError, close_old_connections, connection, transaction

from common.models import JobHealth
from common.outages import UNAVAILABLE, is_outage
from common.sql import columns_of, copy_rows, instance_of, instances, query
from tenants.models import Tenant
from tests.statements import recorded_statements

HEALTH = {"job": "text", "last_at": "float8", "since": "float8"}


def test_instances_equal_those_of_the_orm(tenant):
    [found] = instances(Tenant, "id = %s", tenant.pk)
    assert (found, found.slug, found.secret) == (tenant, tenant.slug, tenant.secret)

    [row] = query(f"SELECT {columns_of(Tenant, ('slug',))}, 'more' FROM tenants_tenant")
    partial = instance_of(Tenant, row, without=("slug",))
    assert (partial.name, partial.get_deferred_fields()) == (tenant.name, {"slug"})


def test_errors_are_djangos(db):
    with pytest.raises(DataError), transaction.atomic():
        query("SELECT 1 / %s", 0)
    with pytest.raises(IntegrityError), transaction.atomic():
        copy_rows("common_jobhealth", HEALTH, [("twice", 1.0, 1.0)] * 2)


@pytest.mark.django_db(transaction=True)
def test_a_worker_replaces_a_connection_that_postgres_dropped(monkeypatch):
    connection.close()
    monkeypatch.setitem(connection.settings_dict, "CONN_MAX_AGE", None)
    with pytest.raises(UNAVAILABLE) as dropped:
        query("SELECT pg_terminate_backend(pg_backend_pid())")
    assert is_outage(dropped.value)

    close_old_connections()

    assert query("SELECT 1") == [(1,)]


def test_a_statement_prepared_on_a_tiny_table_does_not_scan_it_once_it_is_large(db):
    lookup = "SELECT since FROM common_jobhealth WHERE job = %s"
    scans = "SELECT pg_stat_get_xact_numscans('common_jobhealth'::regclass)"
    copy_rows("common_jobhealth", HEALTH, [("first", 1.0, 1.0)])
    query("ANALYZE common_jobhealth")
    for _ in range(20):
        query(lookup, "first")
    copy_rows("common_jobhealth", HEALTH, [(str(number), 1.0, 1.0) for number in range(20_000)])
    before = query(scans)

    assert query(lookup, "first") == [(1.0,)]
    assert query(scans) == before


def test_the_tests_see_every_kind_of_statement(db):
    with recorded_statements() as statements:
        JobHealth.objects.count()
        query("SELECT 1")
        copy_rows("common_jobhealth", HEALTH, [])
    assert [statement.split()[0] for statement in statements] == ["SELECT", "SELECT", "COPY"]
