"""A run's audio."""

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.base import ApiView
from api.schema import described
from recordings.playing import audio_response
from recordings.storing import NoRecording, StoredRecording, delete_recording, recording_of, store_recording
from runs.queries.params import Query, Time
from runs.queries.summaries import get_run
from tenants import audit
from tenants.access import INGEST
from tenants.models import Role


class UploadQuery(Query):
    started_at: Time | None = None


class RecordingView(ApiView):
    access_rule = {"GET": Role.MEMBER, "PUT": INGEST, "DELETE": Role.ADMIN}

    @described("A run's recording, or a range of it", tag="Recordings", media_type="audio/*")
    def get(self, request: Request, run_id: str) -> HttpResponseBase:
        run = get_run(self.access, run_id)
        if (recording := recording_of(self.access, run)) is None:
            raise NoRecording("This run has no recording.")
        audit.record(self.access, "recording.viewed", run_id=run.name)
        return audio_response(request, recording)

    @extend_schema(request={"application/octet-stream": OpenApiTypes.BINARY})
    @described("Store a WAV, MP3, Ogg or WebM file", tag="Recordings", query=UploadQuery, reply=StoredRecording)
    def put(self, request: Request, run_id: str) -> Response:
        started_at = UploadQuery.parse(request.query_params).started_at
        return Response(store_recording(self.access.tenant, run_id, request.read, started_at))

    @described("Delete a run's recording", tag="Recordings", status=204)
    def delete(self, request: Request, run_id: str) -> Response:
        delete_recording(self.access, run_id)
        return Response(status=204)
