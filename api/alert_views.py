import time

from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.response import Response

from alerts import rules
from alerts.models import Rule
from alerts.preview import Preview, preview
from api.alert_shapes import (
    Alert,
    AlertFields,
    AlertList,
    AlertWithSecret,
    DeliveryList,
    Mute,
    NewAlert,
    alert_of,
    row_of,
)
from api.base import ApiView
from api.schema import described
from tenants.models import Role

TAG = "Alerts"


class RuleView(ApiView):
    def rule(self, alert_id: int) -> Rule:
        if rule := self.access.tenant.alert_rules.filter(pk=alert_id).first():
            return rule
        raise exceptions.NotFound("There is no alert with that id.", "alert_not_found")


class AlertsView(RuleView):
    access_rule = {"GET": Role.VIEWER, "POST": Role.ADMIN}

    @described("List alert rules", tag=TAG, reply=AlertList)
    def get(self, request: Request) -> Response:
        found = self.access.tenant.alert_rules.order_by("pk")
        return Response({"alerts": [alert_of(self.access, rule) for rule in found]})

    @described("Add an alert rule", tag=TAG, body=NewAlert, reply=AlertWithSecret, status=201)
    def post(self, request: Request) -> Response:
        rule = rules.create_rule(self.access, self.body(NewAlert).given())
        return Response({**alert_of(self.access, rule), "secret": rule.secret}, 201)


class PreviewView(RuleView):
    access_rule = Role.ADMIN

    @described("When a rule would have fired over the last day", tag=TAG, body=NewAlert, reply=Preview)
    def post(self, request: Request) -> Response:
        rule = Rule(tenant=self.access.tenant)
        rules.apply(rule, self.body(NewAlert).given())
        return Response(preview(rule, time.time()))


class AlertView(RuleView):
    access_rule = {"GET": Role.VIEWER, "PATCH": Role.ADMIN, "DELETE": Role.ADMIN}

    @described("One alert rule", tag=TAG, reply=Alert)
    def get(self, request: Request, alert_id: int) -> Response:
        return Response(alert_of(self.access, self.rule(alert_id)))

    @described("Change an alert rule", tag=TAG, body=AlertFields, reply=Alert)
    def patch(self, request: Request, alert_id: int) -> Response:
        rule = self.rule(alert_id)
        rules.change_rule(self.access, rule, self.body(AlertFields).given())
        return Response(alert_of(self.access, rule))

    @described("Delete an alert rule and its log", tag=TAG, status=204)
    def delete(self, request: Request, alert_id: int) -> Response:
        rules.delete_rule(self.access, self.rule(alert_id))
        return Response(status=204)


class MuteView(RuleView):
    access_rule = Role.ADMIN

    @described("Mute an alert rule", tag=TAG, body=Mute, reply=Alert)
    def post(self, request: Request, alert_id: int) -> Response:
        rule = self.rule(alert_id)
        rules.mute(self.access, rule, self.body(Mute).seconds)
        return Response(alert_of(self.access, rule))

    @described("Unmute an alert rule", tag=TAG, reply=Alert)
    def delete(self, request: Request, alert_id: int) -> Response:
        rule = self.rule(alert_id)
        rules.unmute(self.access, rule)
        return Response(alert_of(self.access, rule))


class SecretView(RuleView):
    access_rule = Role.ADMIN

    @described("Replace the secret that signs a rule's webhooks", tag=TAG, reply=AlertWithSecret)
    def post(self, request: Request, alert_id: int) -> Response:
        rule = self.rule(alert_id)
        rules.replace_secret(self.access, rule)
        return Response({**alert_of(self.access, rule), "secret": rule.secret})


class TrialView(RuleView):
    access_rule = Role.ADMIN

    @described("Send a test message to each destination", tag=TAG, reply=DeliveryList)
    def post(self, request: Request, alert_id: int) -> Response:
        return Response({"deliveries": list(map(row_of, rules.send_test(self.access, self.rule(alert_id))))})


class DeliveriesView(RuleView):
    access_rule = Role.VIEWER

    @described("A rule's delivery log, newest first", tag=TAG, reply=DeliveryList)
    def get(self, request: Request, alert_id: int) -> Response:
        return Response({"deliveries": list(map(row_of, self.rule(alert_id).deliveries.order_by("-pk")))})
