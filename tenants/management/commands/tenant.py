from typing import Any

from django.core.management.base import CommandParser

from tenants.management.adding import AddCommand
from tenants.members import create_tenant


class Command(AddCommand):
    help = "Makes a tenant."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("slug", help="its name in URLs: letters, digits, hyphens and underscores")
        parser.add_argument("--name", help="its name on pages (default: the slug)")

    def add(self, options: dict[str, Any]) -> str:
        tenant = create_tenant(options["slug"], options["name"] or options["slug"])
        return f"Added the tenant {tenant.slug}."
