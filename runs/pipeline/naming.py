"""Which run each event belongs to. A trace is a run of its own until one of its spans names it."""

from collections import defaultdict

from common.sql import blank, copy_rows, instances, integers, query
from runs.derive.replay import finish_rebuilding
from runs.formats.records import Muted
from runs.models import Run
from runs.pipeline.arrivals import Arrival, redactor_of
from runs.pipeline.redacting import redact_id
from runs.rewrite.deleting import remove_merged_run, remove_runs
from runs.store import log
from runs.store.log import Depth, Event
from runs.store.revision import Revision


class Naming:
    def __init__(self, revision: Revision, arrivals: list[Arrival]) -> None:
        self._revision, self._tenant = revision, revision.tenant
        keys = {key for a in arrivals for key in (a.run_key, a.event.facts.trace) if key is not None}
        # None is a tombstone.
        self._runs: dict[int, Run | None] = self._load(keys)
        self._free_ids = _reserve_run_ids(len(keys) - len(self._runs))
        self._new_keys: list[int] = []
        # For each run, the runs that were merged into it, with their events.
        self.merged: dict[Run, list[tuple[Run, list[Event]]]] = defaultdict(list)
        self.arrivals: dict[Run, list[Arrival]] = {}
        self.erased = 0
        self._assign(arrivals)

    def _load(self, keys: set[int]) -> dict[int, Run | None]:
        names = query(
            """
            SELECT name.* FROM unnest(%s::int8[]) AS wanted (key), LATERAL (
                SELECT key, run_id FROM runs_runname WHERE tenant_id = %s AND key = wanted.key LIMIT 1
            ) AS name
            """,
            integers(keys),
            self._tenant.pk,
        )
        wanted = integers({run_id for _, run_id in names if run_id})
        runs = {run.id: run for run in instances(Run, "id = ANY (%s::int8[])", wanted)} if names else {}
        finish_rebuilding(self._revision, runs.values())
        return {key: runs.get(run_id) for key, run_id in names}

    def _assign(self, arrivals: list[Arrival]) -> None:
        # Names come first, so that a trace which is named later in this batch never becomes a run.
        seen = set()
        for arrival in arrivals:
            ids = (arrival.run_key, arrival.event.facts.trace)
            if arrival.run_key is not None and ids not in seen and not arrival.reading.heartbeat:
                seen.add(ids)
                self._bind(arrival, arrival.run_key)
        by_key: dict[int | None, list[Arrival]] = {}
        for arrival in arrivals:
            key = arrival.event.facts.trace if arrival.run_key is None else arrival.run_key
            group = by_key.get(key)
            if group is None and (run := self._run_of(arrival, key)):
                group = by_key[key] = self.arrivals.setdefault(run, [])
            if group is not None:
                group.append(arrival)
            elif not arrival.reading.heartbeat:
                self.erased += 1
        names = [(self._tenant.pk, key, run.id if (run := self._runs[key]) else None) for key in self._new_keys]
        if names:
            copy_rows("runs_runname", {"tenant_id": "int8", "key": "int8", "run_id": "int8"}, names)

    def _run_of(self, arrival: Arrival, key: int | None) -> Run | None:
        if key is None or arrival.run_key is not None:
            return self._runs.get(key or 0)
        if key not in self._runs:
            self._link(key, self._create(arrival, arrival.reading.trace_id or ""))
        return self._runs[key]

    def _bind(self, arrival: Arrival, run_key: int) -> None:
        trace_key = arrival.event.facts.trace
        traced = None if trace_key is None else self._runs.get(trace_key)
        unnamed = traced is not None and traced.name == arrival.reading.trace_id
        if run_key not in self._runs:
            if trace_key in self._runs and traced is None:
                self._link(run_key, None)
            else:
                self._name(arrival, run_key, traced, rename=unnamed)
        named = self._runs[run_key]
        if trace_key is not None and trace_key not in self._runs:
            self._link(trace_key, named)
        elif traced is not None and traced is not named and unnamed:
            self._merge(traced, named)

    def _name(self, arrival: Arrival, run_key: int, traced: Run | None, rename: bool) -> None:
        """A trace that has a name already stays whole, and the further id leads to it as well."""
        assert arrival.reading.run_id is not None
        name = redact_id(arrival.reading.run_id, redactor_of(self._tenant), arrival.scan)
        run = traced or self._create(arrival, name)
        if rename and run.name != name:
            self._revision.renamed(run, run.name)
            run.name = name
        self._link(run_key, run)
        if name != arrival.reading.run_id:
            self._link_pseudonym(run, name)

    def _link_pseudonym(self, run: Run, name: str) -> None:
        """Two ids can share a pseudonym, such as one phone number typed two ways. Their runs stay apart."""
        shown, count = name, 1
        while (key := self._tenant.hash(shown)) in self._runs or self._is_taken(key):
            count += 1
            shown = f"{name}~{count}"
        self._link(key, run)
        if run.name == name:
            run.name = shown

    def _is_taken(self, key: int) -> bool:
        return bool(query("SELECT 1 FROM runs_runname WHERE tenant_id = %s AND key = %s", self._tenant.pk, key))

    def _merge(self, traced: Run, named: Run | None) -> None:
        # A run whose id is its own trace's can have absorbed others earlier in this batch.
        absorbed = self.merged.pop(traced, [])
        self.arrivals.pop(traced, None)
        if named is None:
            remove_runs(self._revision, [traced], tombstones=True)
        else:
            events = [event for batch in log.pages([traced], Depth.CONTENT) for event in batch[traced]]
            for event in events:
                event.muted &= Muted.SPAN
            self.merged[named] += [(traced, events), *absorbed]
            self.arrivals.setdefault(named, [])
            remove_merged_run(self._revision, traced, into=named)
        self._runs.update({key: named for key, run in self._runs.items() if run is traced})

    def _create(self, arrival: Arrival, name: str) -> Run:
        run = blank(Run)
        run.id, run.tenant_id, run.name = self._free_ids.pop(), self._tenant.pk, name
        run.arrived_at = run.seen_at = arrival.arrived_at
        run.created_at = arrival.event.ts
        return run

    def _link(self, key: int, run: Run | None) -> None:
        self._runs[key] = run
        self._new_keys.append(key)


def _reserve_run_ids(count: int) -> list[int]:
    sql = "SELECT nextval('runs_run_id_seq') FROM generate_series(1, %s::int)"
    return [run_id for (run_id,) in reversed(query(sql, count))] if count else []
