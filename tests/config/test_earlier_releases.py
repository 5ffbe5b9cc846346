"""Each release leaves a backup, with what its API said of it. Never remake one: every later release must open it.

The keys in these files guard nothing else. Fields that depend on today's date are left out of the replies.
"""

import json
from pathlib import Path

import httpx
import pytest

RELEASES = Path(__file__).parent.parent / "samples/releases"


def as_far_as(known, reply):
    """The reply without the fields that later releases have added."""
    if isinstance(known, dict) and isinstance(reply, dict):
        return {name: as_far_as(known[name], reply[name]) for name in known if name in reply}
    if isinstance(known, list) and isinstance(reply, list) and len(known) == len(reply):
        return list(map(as_far_as, known, reply))
    return reply


@pytest.mark.parametrize("release", ["0.1.0"])
def test_stored_data_opens_whole_and_can_be_derived_again(make_server, release):
    saved = json.loads((RELEASES / f"{release}.json").read_text())
    server = make_server()
    server.command("restore", RELEASES / f"{release}.backup")
    client = httpx.Client(base_url=server.start().url, headers={"Authorization": f"Bearer tl_{saved['key']}"})

    def replies():
        return {path: as_far_as(known, client.get(path).json()) for path, known in saved["replies"].items()}

    assert replies() == saved["replies"]
    assert client.get("/runs/own/recording").content.startswith(b"RIFF")

    server.command("rebuild")
    assert replies() == saved["replies"]
