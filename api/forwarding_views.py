"""Forwarding runs over OTLP."""

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from api.alert_shapes import OneLineText
from api.base import ApiView
from api.schema import described
from forwarding.setup import ForwardingStatus, start_forwarding, status_of, stop_forwarding
from tenants.models import Role


class ForwardingFields(Struct, forbid_unknown_fields=True):
    """With no `headers`, the earlier ones stay unless the host changes."""

    endpoint: OneLineText
    headers: dict[str, str] | None = None


class ForwardingView(ApiView):
    access_rule = Role.ADMIN

    @described("How forwarding is doing", tag="Forwarding", reply=ForwardingStatus)
    def get(self, request: Request) -> Response:
        return Response(status_of(self.access.tenant))

    @described("Forward runs to an OTLP endpoint", tag="Forwarding", body=ForwardingFields, reply=ForwardingStatus)
    def put(self, request: Request) -> Response:
        fields = self.body(ForwardingFields)
        start_forwarding(self.access, fields.endpoint, fields.headers)
        return Response(status_of(self.access.tenant))

    @described("Stop forwarding", tag="Forwarding", status=204)
    def delete(self, request: Request) -> Response:
        stop_forwarding(self.access)
        return Response(status=204)
