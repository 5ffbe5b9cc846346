"""Holding a run back from retention and erasure."""

from runs.queries.summaries import get_run
from runs.store.revision import revise
from tenants import audit
from tenants.access import Access


def set_hold(by: Access, run_id: str, on_hold: bool) -> None:
    with revise(by.tenant) as revision:
        run = get_run(by, run_id)
        if run.on_hold != on_hold:
            run.on_hold = on_hold
            revision.changed(run)
            audit.record(by, "run.held" if on_hold else "run.released", run_id=run.name)
