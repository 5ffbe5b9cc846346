"""Storing, finding and deleting a run's recording."""

import io
import time
from collections.abc import Callable
from typing import Any, TypedDict

from django.core.files import File
from django.core.files.storage import storages
from django.db.models import Max

from common.connections import release_connection
from common.errors import RequestError, RunNotFound
from recordings.files import new_file_name
from recordings.formats import HEAD_BYTES, media_type_of
from recordings.models import Recording
from runs.formats.times import plausible
from runs.models import Run, RunName
from runs.queries.summaries import get_run, shows_content
from runs.store.names import find_run
from runs.store.revision import revise
from telemetry.models import Post
from tenants import audit
from tenants.access import Access
from tenants.models import Tenant

# How long an upload waits for its run's events to leave the inbox, and how often it looks.
PATIENCE_SECONDS = 10
PAUSE_SECONDS = 0.05


class RecordingsOff(RequestError):
    status, code = 403, "recordings_off"


class NoRecording(RequestError):
    status, code = 404, "recording_not_found"


class ContentGone(RequestError):
    status, code = 410, "content_gone"


class NotAudio(RequestError):
    status, code = 415, "unsupported_format"


class StillDraining(RequestError):
    status, code = 503, "run_not_ready"


class StoredRecording(TypedDict):
    media_type: str
    size: int
    started_at: float


class _Body(io.RawIOBase):
    """A request's body as a file, so that a buffered reader can peek at its first bytes."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read, self.received = read, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self._read(len(buffer))
        buffer[: len(piece)] = piece
        self.received += len(piece)
        return len(piece)


def store_recording(
    tenant: Tenant, run_id: str, read: Callable[[int], bytes], started_at: float | None
) -> StoredRecording:
    """Replaces the run's recording. With no `started_at`, it is taken to begin with the run."""
    if not tenant.recordings:
        raise RecordingsOff("Recordings are off. An admin can turn them on under Settings, Recordings.")
    if started_at is not None and not plausible(started_at, time.time()):
        raise RequestError("`started_at` must be the time at which the audio begins, not an offset into the call.")
    body = _Body(read)
    audio = io.BufferedReader(body)
    if not (media_type := media_type_of(audio.peek(HEAD_BYTES))):
        raise NotAudio("The body must be a WAV, MP3, Ogg or WebM file itself, not a form or bare samples.")
    _await_run(tenant, run_id)
    recording = _reserve(tenant, run_id, media_type, started_at)
    try:
        release_connection()
        storages["recordings"].save(recording.file_name, File(audio))
        _complete(tenant, recording, body.received)
    except BaseException:
        storages["recordings"].delete(recording.file_name)
        recording.delete()
        raise
    return {"media_type": media_type, "size": body.received, "started_at": recording.started_at}


def recording_of(access: Access, run: Run) -> Recording | None:
    whole = Recording.objects.filter(run=run, size__isnull=False)
    return whole.order_by("pk").last() if shows_content(access, run) else None


def delete_recording(access: Access, run_id: str) -> None:
    with revise(access.tenant) as revision:
        run = get_run(access, run_id)
        deleted, _ = Recording.objects.filter(run=run).delete()
        if not deleted:
            raise NoRecording("This run has no recording.")
        revision.changed(run)
        audit.record(access, "recording.deleted", run_id=run.name)


def _await_run(tenant: Tenant, run_id: str) -> None:
    """Waits for the posts now in the inbox, since the run's first events may be among them."""
    posts = Post.objects.filter(tenant_id=tenant.pk)
    earlier = posts.filter(pk__lte=posts.aggregate(last=Max("pk"))["last"] or 0)
    named = RunName.objects.filter(tenant=tenant, key=tenant.hash(run_id))
    deadline = time.monotonic() + PATIENCE_SECONDS
    while earlier.exists() and not named.exists():
        if time.monotonic() > deadline:
            raise StillDraining("This run's events may still be waiting to be read. Try again shortly.")
        release_connection()
        time.sleep(PAUSE_SECONDS)


def _reserve(tenant: Tenant, run_id: str, media_type: str, started_at: float | None) -> Recording:
    with revise(tenant):
        run = find_run(tenant, run_id)
        if run is None and not RunName.objects.filter(tenant=tenant, key=tenant.hash(run_id)).exists():
            raise RunNotFound("This tenant has no run with that id. Send one of its events first.")
        if run is None or run.content_expired:
            raise ContentGone("This run was erased, or its content is no longer kept.")
        return Recording.objects.create(
            run=run,
            file_name=new_file_name(tenant),
            media_type=media_type,
            started_at=started_at or run.created_at,
        )


def _complete(tenant: Tenant, recording: Recording, size: int) -> None:
    with revise(tenant) as revision:
        run = Run.objects.filter(recordings=recording).first()
        if run is None:
            raise ContentGone("This run's recording was deleted or replaced while it was being stored.")
        Recording.objects.filter(pk=recording.pk).update(size=size)
        Recording.objects.filter(run=run, pk__lt=recording.pk).delete()
        revision.changed(run)
