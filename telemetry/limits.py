"""Every limit on what a sender may post. Each is far above what real agents bring."""

import os

from common.units import MIB


def _setting(name: str, default: int) -> int:
    """Reads a limit from the environment. It is not a Django setting, since decoding must work without Django."""
    given = os.environ.get(f"TURNLIGHT_{name}") or str(default)
    if not given.isdecimal() or int(given) < 1:
        raise SystemExit(f"TURNLIGHT_{name} must be a whole number above 0, not {given!r}.")
    return int(given)


# Exporters cut batches by count, not size, and 512 spans with whole prompts or inline audio are large.
MAX_BODY_BYTES = _setting("MAX_BODY_MIB", 64) * MIB
# Counted after decompression: a small gzip body can expand a thousandfold.
MAX_EXPANDED_BYTES = MAX_BODY_BYTES
# This bounds the memory and time that one post can take, however small its events are.
MAX_EVENTS_PER_POST = 200_000
# Parsing takes about 100 bytes of memory for each value, and a body can hold one in every two of its bytes.
MAX_VALUES_PER_POST = max(4_000_000, MAX_BODY_BYTES // 16)
# One web server holds at most this much of one tenant's request bodies at once.
MAX_BYTES_IN_FLIGHT = 2 * MAX_BODY_BYTES
# A post waits this long for Postgres. Exporters give up after 10 s, and then drop the batch instead of retrying.
DATABASE_SECONDS = 4
# Every step after decoding walks an event recursively.
MAX_NESTING = 64
MAX_ID_CHARACTERS = 512
# Agent, model, tool, span and tag names are facts, which viewers see. Longer ones are cut.
MAX_NAME_CHARACTERS = 200
MAX_TAGS = 50
# This allows for three hours of Parlora's audio events.
MAX_EVENTS_PER_RUN = _setting("MAX_EVENTS_PER_RUN", 5_000_000)
# This counts the compressed bytes waiting in one tenant's inbox, and is minutes of work for one worker.
MAX_BACKLOG_BYTES = _setting("MAX_BACKLOG_MIB", 512) * MIB
MAX_BACKLOG_POSTS = 500_000
# This allows for an hour of uncompressed stereo at 16 kHz.
MAX_RECORDING_BYTES = _setting("MAX_RECORDING_MIB", 256) * MIB
# This limits any other request. Django keeps a body of this size in memory, so none of it reaches a temporary file.
MAX_FORM_BYTES = 2 * MIB
