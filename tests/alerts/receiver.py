"""A server on loopback that stands for whatever a tenant points Turnlight at."""

import gzip
import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@dataclass
class Received:
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def traces(self):
        return ExportTraceServiceRequest.FromString(gzip.decompress(self.body))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        received = Received(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(received)
        self.server.answer(self, received)

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.connections = [], 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer_with(200)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer_with(self, status, body=b"", **headers):
        self.answer = lambda handler, _: handler.reply(status, body, **headers)

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        """Some tests hang up on purpose."""

    @property
    def spans(self):
        groups = [group for request in self.requests for group in request.traces.resource_spans]
        return [span for group in groups for scoped in group.scope_spans for span in scoped.spans]
