import re
from urllib.parse import unquote

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from common.outbound import origin_of
from dashboard.shown import Facts, Stale, check, fact, unless_stale
from forwarding.models import Forwarder
from forwarding.sender import headers_of
from forwarding.setup import start_forwarding, status_of, stop_forwarding
from tenants.access import Access, tenant_page
from tenants.models import Role
from tenants.vault import unseal_text

HEADER_LINE = re.compile(r"([^:=]+)([:=])(.*)")


class ForwardingForm(forms.Form):
    endpoint = forms.CharField(
        label="OTLP endpoint",
        help_text="Over HTTP. /v1/traces is added to a URL with no path.",
        widget=forms.TextInput({"placeholder": "https://collector.example.com:4318", "autocomplete": "off"}),
    )
    headers = forms.CharField(
        required=False,
        help_text="One on each line. They are stored encrypted and not shown again.",
        widget=forms.Textarea({"rows": 3, "placeholder": "Authorization: Bearer …", "autocomplete": "off"}),
    )

    def clean_headers(self) -> dict[str, str] | None:
        """Takes `Name: value`, and the `name=value,name=value` of OTEL_EXPORTER_OTLP_HEADERS that vendors print."""
        headers = {}
        for line in filter(str.strip, self.cleaned_data["headers"].splitlines()):
            if not (found := HEADER_LINE.fullmatch(line)):
                raise ValidationError("Write each header as Name: value.")
            if found[2] == ":":
                headers[found[1]] = found[3]
            else:
                headers |= {
                    name: unquote(value) for name, _, value in (each.partition("=") for each in line.split(","))
                }
        return headers or None


@tenant_page(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def page(request: HttpRequest, access: Access) -> HttpResponse:
    form = ForwardingForm(request.POST if request.method == "POST" else None, label_suffix="")
    facts = _facts_of(Forwarder.objects.filter(tenant=access.tenant).first())
    if form.is_valid():
        try:
            check(request, facts, "Nothing was saved")
            start_forwarding(access, **form.cleaned_data)
        except Stale as stale:
            form.add_error(None, str(stale))
        except ValidationError as error:
            form.add_error(None, error)
        else:
            messages.success(request, "Saved. Runs are forwarded as they end.")
            return redirect("forwarding", access.tenant.slug)
    return render(request, "alerts/forwarding.html", {"form": form, "facts": facts, "status": status_of(access.tenant)})


@tenant_page(Role.ADMIN)
@require_POST
def stop(request: HttpRequest, access: Access) -> HttpResponse:
    with unless_stale(request):
        forwarder = Forwarder.objects.select_for_update().filter(tenant=access.tenant).first()
        check(request, _facts_of(forwarder), "Nothing was stopped")
        stop_forwarding(access)
        messages.success(request, "Stopped forwarding.")
    return redirect("forwarding", access.tenant.slug)


def _facts_of(forwarder: Forwarder | None) -> Facts:
    endpoint = unseal_text(forwarder.sealed_endpoint) if forwarder else ""
    return {
        "the endpoint": fact(origin_of(endpoint) if endpoint else "none", of=endpoint),
        "the headers": fact(of=headers_of(forwarder or Forwarder())),
    }
