"""What one event costs the agent that emits it: python -m benchmarks.client"""

import statistics
import sys
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "clients/python"))

from turnlight_client import Turnlight

GOAL_MICROSECONDS = 20
EVENTS = 10_000
ROUNDS = 7


class Sink(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(202)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def microseconds_each(client: Turnlight, emit: Callable[[], None]) -> tuple[float, float]:
    """CPU time on the emitting thread, and in the whole process, which includes posting and the sink."""
    own, total = [], []
    for _ in range(ROUNDS):
        thread_start, process_start = time.thread_time(), time.process_time()
        for _ in range(EVENTS):
            emit()
        own.append(time.thread_time() - thread_start)
        client.flush(None)
        total.append(time.process_time() - process_start)
    return statistics.median(own) / EVENTS * 1e6, statistics.median(total) / EVENTS * 1e6


def main() -> int:
    sink = HTTPServer(("127.0.0.1", 0), Sink)
    threading.Thread(target=sink.serve_forever, daemon=True).start()
    client = Turnlight(f"http://127.0.0.1:{sink.server_port}", "key")
    with client.run(agent="benchmark") as run:
        long_text = "Could I move my appointment to Friday? " * 26
        cases: dict[str, Callable[[], None]] = {
            "message": lambda: run.message("user", "Could I move my appointment to Friday?"),
            "message, 1 kB": lambda: run.message("user", long_text),
            "llm": lambda: run.llm(310.5, duration_ms=640.2, tokens_in=420, tokens_out=12, model="gpt-4o-mini"),
            "tool": lambda: run.tool("slots", {"day": "Friday"}, {"free": ["10:30", "14:00"]}, duration_ms=120.4),
        }
        costs = {name: microseconds_each(client, emit) for name, emit in cases.items()}
    print(f"{'event':<16}{'emit, µs':>10}{'with posting, µs':>20}")
    for name, (own, total) in costs.items():
        print(f"{name:<16}{own:>10.1f}{total:>20.1f}")
    return int(any(own >= GOAL_MICROSECONDS for own, _ in costs.values()))


if __name__ == "__main__":
    sys.exit(main())
