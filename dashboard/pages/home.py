from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from runs.links import page_url
from tenants.access import signed_in
from tenants.models import Tenant

# Set by the Live page.
LAST_TENANT_COOKIE = "turnlight_tenant"


@signed_in
def home_page(request: HttpRequest) -> HttpResponse:
    tenants = Tenant.objects.filter(memberships__user=request.user.pk).order_by("name")
    last = request.COOKIES.get(LAST_TENANT_COOKIE)
    tenant = min(tenants, key=lambda tenant: tenant.slug != last, default=None)
    return redirect(page_url(tenant)) if tenant else render(request, "console/no_tenant.html")
