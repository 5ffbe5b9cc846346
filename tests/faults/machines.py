"""Services and roles that run apart from one another, and ways to observe them."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests.server import PATIENCE_SECONDS, Server, eventually

ROOT = Path(__file__).parents[2]
# Makes every process load tampered/sitecustomize.py.
TAMPERED = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).with_name("tampered")), str(ROOT)])}
RUN_SERVICES = """
import sys
from launcher import environment
from launcher import embedded

with embedded.running(supervised=True):
    print(environment.database_url(), environment.redis_url(), flush=True)
    sys.stdin.read()
"""


class Services:
    """A Postgres and a Valkey that no Turnlight server manages. `without` names the setting of one to leave out."""

    def __init__(self, folder, without=None):
        self._env = Server(folder).env | ({without: "unused"} if without else {})

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen([sys.executable, "-c", RUN_SERVICES], cwd=ROOT, env=self._env, **pipes)
        self.database_url, self.redis_url = self._process.stdout.readline().split()
        return self

    def stop(self):
        if self._process.poll() is None:
            self._process.communicate(timeout=PATIENCE_SECONDS)


class Machine(Server):
    """`turnlight web`, `worker` or `beat`, with a data folder of its own."""

    def launch(self, *arguments):
        with self.log.open("wb") as log:
            command = [*self.program, *arguments]
            self.process = subprocess.Popen(command, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        return self

    def await_ready(self):
        def announced():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"(?:is|are) running(?: at (\S+))?.*\n", self.log.read_text())

        self.url = eventually(announced, PATIENCE_SECONDS)[1]


def peak_mib(process):
    """The most memory that the process has ever held."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) // 1024


@contextmanager
def timed(what):
    """For `pytest -s`. No test asserts on a time."""
    began = time.monotonic()
    yield
    print(f"{what}: {time.monotonic() - began:.2f} s")


@contextmanager
def paused(processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in filter(lambda process: process.is_running(), processes):
            process.resume()
