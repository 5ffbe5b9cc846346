"""A made-up hosted platform, which posts one report when a call ends. It uses every part of `Source`."""

from functools import partial

from telemetry.limits import MAX_NESTING
from telemetry.sources import own
from telemetry.sources.bodies.pieces import as_text
from telemetry.sources.bodies.results import Undecodable
from telemetry.sources.bodies.values import load
from telemetry.sources.facts import Count, Family
from telemetry.sources.replies import Accepted, acknowledge_in_json, refuse_in_json
from telemetry.sources.routes import Codec, Format, Route, RouteDocs
from telemetry.sources.snippets import Snippet
from telemetry.sources.source import Adapter, PanelRow, RunPanel, Source
from telemetry.sources.values import amount, mapping, measure, sequence

NAME = "toyphone"
PATH = "/hooks/toyphone"


def parse(body):
    try:
        report = mapping(load(as_text(body), MAX_NESTING))
    except ValueError:
        raise Undecodable("The body is not a Toyphone report.") from None
    events = [
        {"type": "ring", "ms": report.get("rang_ms")},
        *({"type": "message"} | mapping(line) for line in sequence(report.get("lines"))),
        {"type": "run.complete"},
    ]
    for index, event in enumerate(events):
        yield own.validated(event | {"source": NAME, "run_id": report.get("call"), "id": f"report/{index}"})


def read(fields):
    reading = own.read(fields, NAME)
    if reading.facts.type == "ring":
        reading.facts.measures = measure("toyphone.line.ring", amount(fields.get("ms")))
        reading.counts = (Count("toyphone_rings"),)
    return reading


def narrate(event, reading):
    return ("line", "the phone rang") if reading.facts.type == "ring" else None


SOURCE = Source(
    name=NAME,
    title="Toyphone",
    events=Adapter(lambda fields: fields.get("source") == NAME, read),
    routes=(
        Route(
            PATH,
            RouteDocs(
                "send_toyphone_report",
                "Send a Toyphone report",
                request={"application/json": {"type": "object"}},
                status=200,
                reply={"application/json": Accepted},
            ),
            json=Codec(Format("toyphone.json", parse), partial(acknowledge_in_json, status=200), refuse_in_json),
        ),
    ),
    narrate=narrate,
    metric_labels={"toyphone.line.ring": "Time to pick up"},
    run_panel=RunPanel(
        "line", "Phone line", (PanelRow("Rings", ("toyphone.line.ring",), "occurrences"),), "toyphone.line."
    ),
    snippet=lambda url, key: Snippet("Toyphone", [("Set the webhook's URL", f"{url}/k/{key}{PATH}")]),
    families=(Family("toyphone_rings", "Calls that rang."),),
    active_gauge=Family("toyphone_runs_active", "Toyphone calls going on now."),
)
