"""Passing a stored run's name and its callers' ids through the tenant's present redaction policy."""

from runs.models import Run, RunName
from runs.pipeline.redacting import redact_id
from runs.store.callers import caller_key
from runs.store.names import free_pseudonym
from runs.store.revision import Revision
from telemetry.redaction import Redactor, Scan
from tenants.models import Tenant


class NewIds:
    """What a run's ids become."""

    def __init__(self, tenant: Tenant, redactor: Redactor, run: Run) -> None:
        self._tenant, self._redactor = tenant, redactor
        self._caller_keys = set(run.callers.values_list("shown_key", flat=True))
        # A run named after its trace keeps that name. A trace id is not personal, and the drain relies on the name to
        # recognise a trace that has no run id yet.
        is_trace = tenant.hash(run.name) in (*run.tally.rooted_traces, *run.tally.open_traces)
        ids = [run.user_id] if is_trace else [run.name, run.user_id]
        self._shown = {stored: redactor.identifier(stored) for stored in ids if stored}

    @property
    def differ(self) -> bool:
        return any(stored != shown for stored, shown in self._shown.items())

    def follow(self, scan: Scan) -> None:
        """Takes in an event's scan, which may have removed an id because of its field's name or a path rule."""
        for stored in scan.removed:
            if stored in self._shown or (self._caller_keys and self._key_of(stored) in self._caller_keys):
                self._shown[stored] = redact_id(stored, self._redactor, scan)

    def give_to(self, revision: Revision, run: Run) -> None:
        run.user_id = run.user_id and self._shown.get(run.user_id, run.user_id)
        if (name := self._shown.get(run.name, run.name)) != run.name:
            _rename(revision, run, name)
        for stored, shown in self._shown.items():
            if shown != stored:
                run.callers.filter(shown_key=self._key_of(stored)).update(shown_key=self._key_of(shown))

    def _key_of(self, user_id: str) -> int:
        return caller_key(self._tenant, user_id)


def _rename(revision: Revision, run: Run, name: str) -> None:
    """Gives the run a new name. Its earlier ids still lead to it."""
    tenant = revision.tenant
    others = RunName.objects.filter(tenant=tenant).exclude(run=run)
    revision.renamed(run, run.name)
    run.name = free_pseudonym(name, lambda shown: others.filter(key=tenant.hash(shown)).exists())
    RunName.objects.get_or_create(tenant=tenant, key=tenant.hash(run.name), run=run)
