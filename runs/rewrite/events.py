"""Changing events that are already stored: to remove what a later event or a new rule reveals, or to price them."""

from collections.abc import Callable
from copy import copy

from runs.derive.replay import rederive, withdraw
from runs.models import Run
from runs.store import log
from runs.store.log import Depth, Event
from runs.store.revision import Revision


def rewrite_log(
    revision: Revision, run: Run, change: Callable[[Event], None], after: int = 0, until: int | None = None
) -> bool:
    """Pass the run's events beyond seq `after` and up to `until` through `change`, and say whether any differ.

    To alter an event's facts, `change` gives it new ones: it must not modify those that it has.
    """
    withdrawn = rewritten = False
    reworded = []
    for batch in log.pages([run], Depth.CONTENT, after, until):
        changed = []
        for event in batch[run]:
            before = copy(event)
            change(event)
            if event == before:
                continue
            changed.append(event)
            if event.facts != before.facts and not withdrawn:
                withdraw(revision.corrected, [run])
                withdrawn = True
            if (event.user_text, event.agent_text) != (before.user_text, before.agent_text):
                reworded.append(event.seq)
                if (last_said := run.tally.last_said) and last_said[1] == event.seq:
                    run.tally.last_said = event.line
        if changed:
            log.replace({run: changed})
            rewritten = True
    if reworded:
        log.index_again(run, reworded[0], reworded[-1])
    if withdrawn:
        rederive(revision, revision.corrected, [run])
    if rewritten:
        run.generation += 1
        revision.changed(run)
    return rewritten
