"""Thirty days of calls under several versions, loaded once through the public endpoint and kept."""

import random
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import uvloop

from benchmarks import load, ours, peer, wire
from benchmarks.bench import Bench, say
from benchmarks.contender import Contender

DAY = 86_400
DAYS = 30
VERSIONS = [f"1.{minor}.0" for minor in range(6)]
CALLS_PER_POST = 10
SPANS_PER_POST = CALLS_PER_POST * load.SPANS_PER_CALL
POSTS_PER_STRETCH = 200
# Each is said in about one call in 3,500.
RAREST = {load.rare_word(rank) for rank in range(load.RARE_WORDS // 2, load.RARE_WORDS)}


@dataclass(frozen=True)
class History:
    work: Path
    events: int

    @cached_property
    def folder(self) -> Path:
        folder = self.work / f"history-{self.events}"
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    @property
    def posts(self) -> int:
        return -(-self.events // SPANS_PER_POST)

    @cached_property
    def until(self) -> int:
        path = self.folder / "until"
        if not path.exists():
            path.write_text(str(int(time.time())))
        return int(path.read_text())

    @property
    def since(self) -> int:
        return self.until - DAYS * DAY

    def body(self, number: int) -> bytes:
        """Each post has its own seed, so loading can resume at any of them."""
        rng, gap = random.Random(f"history {number}"), (DAYS * DAY - 60) / (self.posts * CALLS_PER_POST)
        starts = (self.since + (number * CALLS_PER_POST + place) * gap for place in range(CALLS_PER_POST))
        spans = (span for start in starts for span in load.call(rng, int(start * 1e9)))
        version = VERSIONS[number * len(VERSIONS) // self.posts]
        return load.body_of(spans, {"service.name": "load", "service.version": version})

    def samples(self, count: int) -> Iterator[tuple[bytes, str]]:
        """A trace id and a rare word, from each of `count` posts drawn at random."""
        rng = random.Random(0)
        while count:
            body = self.body(rng.randrange(self.posts))
            if rare := RAREST.intersection(re.findall(r"\b[a-z]{8}\b", body.decode("latin-1"))):
                yield rng.choice(list(load.spans_in(body))).trace_id, min(rare)
                count -= 1

    def load_ours(self) -> None:
        if (done := self.folder / "loaded-ours").exists():
            return
        with ours.serving(self.folder) as server:
            [tenant] = ours.make_tenants(["history"])
            server.settle()
            # A stretch is acknowledged whole before the next begins, and what is posted again is stored once.
            resume_at = server.stored() // SPANS_PER_POST // POSTS_PER_STRETCH * POSTS_PER_STRETCH
            for first in range(resume_at, self.posts, POSTS_PER_STRETCH):
                say(f"loading {self.folder.name}: {first * SPANS_PER_POST:,}")
                numbers = range(first, min(first + POSTS_PER_STRETCH, self.posts))
                uvloop.run(wire.post_all(server.port, (tenant.request(self.body(each)) for each in numbers), 2))
            self._finish(server)
        done.touch()

    def load_peer(self) -> None:
        if (done := self.folder / "loaded-peer").exists():
            return
        say(f"loading {self.folder.name} into MLflow")
        with peer.serving(self.folder, emptied=True, rollups=True) as server:
            uvloop.run(wire.post_all(server.port, peer.requests(map(self.body, range(self.posts))), 4))
            server.build_rollups()
            self._finish(server)
        done.touch()

    def _finish(self, server: Contender) -> None:
        server.settle()
        if (stored := server.stored()) != self.posts * SPANS_PER_POST:
            raise RuntimeError(f"{self.posts * SPANS_PER_POST:,} spans were acknowledged, and {stored:,} stored.")
        server.tidy()


def shared(bench: Bench) -> History:
    """The size that both contenders hold."""
    history = History(bench.work, bench.sizes.shared_history_events)
    history.load_ours()
    if bench.with_peer:
        history.load_peer()
    return history


def large(bench: Bench) -> History:
    history = History(bench.work, bench.sizes.history_events)
    history.load_ours()
    return history
