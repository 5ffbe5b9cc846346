"""A tenant's own prices."""

from django.shortcuts import get_object_or_404
from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from api.base import ApiView
from api.schema import described
from runs.models import Price
from runs.pricing.prices import (
    NewPrice,
    OwnPrice,
    PriceList,
    RepricingState,
    price_list,
    remove_price,
    set_price,
    shown,
    state_of,
)
from runs.queries.params import Time
from runs.rewrite.repricing import start_repricing
from tenants.models import Role


class RunsToPrice(Struct, forbid_unknown_fields=True):
    since: Time = 0


class PricesView(ApiView):
    access_rule = Role.ADMIN

    @described("Own prices, and the models in use", tag="Cost", reply=PriceList)
    def get(self, request: Request) -> Response:
        return Response(price_list(self.access))

    @described("Add or replace a price", tag="Cost", body=NewPrice, reply=OwnPrice)
    def post(self, request: Request) -> Response:
        return Response(shown(set_price(self.access, self.body(NewPrice))))


class PriceView(ApiView):
    access_rule = Role.ADMIN

    @described("Remove a price", tag="Cost", status=204)
    def delete(self, request: Request, price_id: int) -> Response:
        remove_price(self.access, get_object_or_404(Price, tenant=self.access.tenant, pk=price_id))
        return Response(status=204)


class ApplyPricesView(ApiView):
    access_rule = Role.ADMIN

    @described("Price stored runs again", tag="Cost", body=RunsToPrice, reply=RepricingState, status=202)
    def post(self, request: Request) -> Response:
        return Response(state_of(start_repricing(self.access, self.body(RunsToPrice).since)), 202)
