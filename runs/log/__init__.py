"""Each run's events. Only this package knows that they are stored in blocks, and it works in sets of them."""

from runs.log.events import REMARKS, Batch, Depth, Logged, Place, Stretch, Texts
from runs.log.indexing import index_again, index_words, settle_index
from runs.log.keys import find_keys
from runs.log.reading import Excerpt, between, events_at, events_by_key, pages, texts_at
from runs.log.selecting import bytes_per_event, lacks_content, remarks, said_after, spans
from runs.log.speech import Said, first_said
from runs.log.writing import append, clear_content, replace, update_muted

__all__ = [
    "REMARKS",
    "Batch",
    "Depth",
    "Excerpt",
    "Logged",
    "Place",
    "Said",
    "Stretch",
    "Texts",
    "append",
    "between",
    "bytes_per_event",
    "clear_content",
    "events_at",
    "events_by_key",
    "find_keys",
    "first_said",
    "index_again",
    "index_words",
    "lacks_content",
    "pages",
    "remarks",
    "replace",
    "said_after",
    "settle_index",
    "spans",
    "texts_at",
    "update_muted",
]
