import sys

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, sampling
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from turnlight_client.tracing import Call

from tests.clients.support import execute


@pytest.fixture
def provider():
    return TracerProvider(shutdown_on_exit=False)


def traced_call(client, provider, run_id):
    call = Call(client, run_id, {}, source="test", root_name="session")
    tracer = provider.get_tracer("framework")
    with call.starting(provider):
        root = tracer.start_span("session")
        tracer.start_span("unrelated").end()
    tracer.start_span("turn", trace.set_span_in_context(root)).end()
    root.end()
    call.finish()
    provider.force_flush()
    return call


def test_calls_under_one_application_span_become_separate_whole_traces(turnlight, receiver, provider):
    own = InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(own))

    with provider.get_tracer("application").start_as_current_span("serve"):
        for run_id in "ab":
            traced_call(turnlight, provider, run_id)

    sent = [(span.attributes[0].value.string_value, span.name, bool(span.parent_span_id)) for span in receiver.spans]
    assert sent == [("a", "turn", True), ("a", "session", False), ("b", "turn", True), ("b", "session", False)]
    first, same, second, same_again = (span.trace_id for span in receiver.spans)
    assert first == same != second == same_again
    assert receiver.types() == ["run.started", "run.started"]
    assert [dict(span.attributes) for span in own.get_finished_spans()] == [{}] * 7


def test_a_call_that_the_sampler_leaves_out_still_ends(turnlight, receiver):
    traced_call(turnlight, TracerProvider(sampling.ALWAYS_OFF, shutdown_on_exit=False), "call")

    turnlight.flush(30)
    assert receiver.types() == ["run.started", "run.complete"]


def test_spans_that_had_to_be_dropped_are_reported(make_client, receiver, provider):
    client = make_client(buffer_bytes=300)

    traced_call(client, provider, "call")

    client.flush(30)
    assert [event["count"] for event in receiver.of_type("client.dropped")] == [2]


JOB_PROCESS = """
import multiprocessing
from opentelemetry.sdk.trace import TracerProvider
from turnlight_client import Turnlight, tracing

def job():
    call, provider = tracing.Call(Turnlight(), None, {}, source="test", root_name="session"), TracerProvider()
    with call.starting(provider):
        provider.get_tracer("framework").start_span("session").end()

job()
child = multiprocessing.get_context("fork").Process(target=job)
child.start()
child.join()
"""


def test_the_last_spans_leave_a_job_process_as_it_exits(receiver):
    receiver.replies = [(503, {})] * 2

    execute([sys.executable, "-c", JOB_PROCESS], receiver.url)

    assert len({span.trace_id for span in receiver.spans}) == len(receiver.spans) == 2
