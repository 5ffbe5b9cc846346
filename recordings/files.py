"""Naming a tenant's recording files, and deleting the orphans that a crash left without a row."""

import secrets

from django.core.files.storage import storages

from recordings.models import Recording
from tenants.models import Tenant


def new_file_name(tenant: Tenant) -> str:
    token = secrets.token_hex(16)
    return f"{_folder_of(tenant)}/{token[:2]}/{token[2:]}"


def delete_orphans(tenant: Tenant) -> None:
    """A row is committed before its file is begun, so a file with no row cannot be an upload in progress."""
    if names := _stored_names(_folder_of(tenant)):
        known = Recording.objects.filter(run__tenant=tenant).values_list("file_name", flat=True)
        for name in names.difference(known.iterator()):
            storages["recordings"].delete(name)


def _folder_of(tenant: Tenant) -> str:
    """The hash keeps a new database, whose tenant ids start again, from deleting an old bucket's files as orphans."""
    return f"{tenant.pk}-{tenant.hash('recordings') % 2**48:012x}"


def _stored_names(folder: str) -> set[str]:
    try:
        folders, files = storages["recordings"].listdir(folder)
    except FileNotFoundError:
        return set()
    return {f"{folder}/{file}" for file in files}.union(*(_stored_names(f"{folder}/{inner}") for inner in folders))
