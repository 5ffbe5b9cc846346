import random

from runs import packing
from runs.log import Logged
from telemetry.sources import read
from tests.runs.senders import T0, span

AWKWARD_PIECES = ['"', "\\", "\1", "\2", "\n", "é", "航", "a long enough sentence", f"{2:016x}", str(T0), '"text":']


def test_content_opens_whole_whatever_its_row_holds_beside_it():
    rng = random.Random(1)
    for _ in range(300):
        heard, said = ("".join(rng.choices(AWKWARD_PIECES, k=rng.randint(0, 5))) for _ in range(2))
        fields = span(2, 1, start=0.123456, attributes={"heard": heard, heard: [said, f'"{said}', T0 + 0.123456]})
        event = Logged(read(fields).facts, None, T0, user_text=heard, agent_text=said)
        event.facts.trace = 7

        event.packed_content = packing.pack_content(fields, event)

        assert packing.unpack_content(event) == fields
