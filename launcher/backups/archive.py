"""A backup is a ZIP file: a manifest with the keys, the database as compressed SQL, and the recordings."""

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeElapsedColumn

FORMAT = 1
MANIFEST = "turnlight.json"
DATABASE = "database.sql.zst"
RECORDINGS = "recordings"
CHUNK_BYTES = 1 << 20


def progress_bars() -> Progress:
    return Progress(
        "{task.description}", BarColumn(), DownloadColumn(), TimeElapsedColumn(), console=Console(stderr=True)
    )
