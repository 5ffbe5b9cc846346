"""Where a tenant's recordings lie in the storage, and clearing those that a crash left without a row."""

import secrets

from django.core.files.storage import storages

from recordings.models import Recording
from tenants.models import Tenant


def new_file_name(tenant: Tenant) -> str:
    token = secrets.token_hex(16)
    return f"{_folder_of(tenant)}/{token[:2]}/{token[2:]}"


def delete_orphans(tenant: Tenant) -> None:
    """A row is committed before its file is begun, so a listed file that then has no row is no upload under way."""
    if names := _stored_names(_folder_of(tenant)):
        known = Recording.objects.filter(run__tenant=tenant).values_list("file_name", flat=True)
        for name in names.difference(known.iterator()):
            storages["recordings"].delete(name)


def _folder_of(tenant: Tenant) -> str:
    """By number alone, a new database beside an old folder or bucket would take all its files for orphans."""
    return f"{tenant.pk}-{tenant.hash('recordings') % 2**48:012x}"


def _stored_names(folder: str) -> set[str]:
    try:
        folders, files = storages["recordings"].listdir(folder)
    except FileNotFoundError:
        return set()
    return {f"{folder}/{file}" for file in files}.union(*(_stored_names(f"{folder}/{inner}") for inner in folders))
