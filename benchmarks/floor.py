"""The least that storing the load in Postgres can cost from Python, on every core.

It decodes, COPYs a row per span and indexes what was said. There is no HTTP, key, inbox, redaction, turn or rollup.
"""

import os
import time
from concurrent.futures import ProcessPoolExecutor

import psycopg
from msgspec import json

from benchmarks.load import spans_in, values_of

SCHEMA = """
create table floor_span (trace bytea, id bytea, parent bytea, name text, began bigint, ended bigint,
                         data jsonb, primary key (trace, id));
create table floor_said (trace bytea, id bytea, said text, primary key (trace, id));
create index on floor_said using gin (to_tsvector('simple', said));
"""


def store(url: str, share: list[bytes]) -> None:
    with psycopg.connect(url) as database:
        for body in share:
            said = []
            with database.cursor().copy("copy floor_span from stdin") as copy:
                for span in spans_in(body):
                    data = values_of(span)
                    copy.write_row(
                        (
                            span.trace_id,
                            span.span_id,
                            span.parent_span_id,
                            span.name,
                            span.start_time_unix_nano,
                            span.end_time_unix_nano,
                            json.encode(data).decode(),
                        )
                    )
                    if text := data.get("transcript") or data.get("text"):
                        said.append((span.trace_id, span.span_id, text))
            with database.cursor().copy("copy floor_said from stdin") as copy:
                for row in said:
                    copy.write_row(row)
            database.commit()


def seconds_to_store(url: str, bodies: list[bytes]) -> float:
    """`url` names an empty database."""
    cores = os.cpu_count() or 1
    with psycopg.connect(url, autocommit=True) as database, ProcessPoolExecutor(cores) as pool:
        database.execute(SCHEMA)
        try:
            began = time.monotonic()
            list(pool.map(store, [url] * cores, [bodies[core::cores] for core in range(cores)]))
            return time.monotonic() - began
        finally:
            database.execute("drop table floor_span, floor_said")
