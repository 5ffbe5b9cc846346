"""Addresses of the console's pages."""

from collections.abc import Mapping
from urllib.parse import quote, urlencode

from tenants.models import Tenant


def page_url(tenant: Tenant, path: str = "", params: Mapping[str, object] | None = None) -> str:
    query = urlencode({name: value for name, value in (params or {}).items() if value not in (None, "")})
    return f"/dashboard/{tenant.slug}/{path}{'?' if query else ''}{query}"


def run_url(tenant: Tenant, run_id: str, **params: object) -> str:
    # A browser drops these two from a path, however they are encoded.
    if run_id in (".", ".."):
        return page_url(tenant, "runs/", {"id": run_id, **params})
    return page_url(tenant, f"runs/{quote(run_id, safe='')}", params)
