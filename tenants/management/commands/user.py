import sys
from getpass import getpass
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.management.base import CommandError, CommandParser

from tenants.management.adding import AddCommand, operator_access
from tenants.members import create_user, reset_account, set_role
from tenants.models import Role, User


class Command(AddCommand):
    help = "Gives a person a role in a tenant. Takes their password from a prompt or standard input."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("email")
        parser.add_argument("--tenant", required=True, metavar="SLUG")
        parser.add_argument("--role", choices=Role.values, required=True)
        parser.add_argument(
            "--reset",
            action="store_true",
            help="replace an existing account's password, and remove its second factor and linked sign-on",
        )

    def add(self, options: dict[str, Any]) -> str:
        operator = operator_access(options["tenant"])
        password = read_password()
        user = User.objects.filter(email=options["email"].strip().lower()).first()
        if user is None:
            user = create_user(options["email"], password)
        elif options["reset"]:
            reset_account(user, password)
        elif not user.check_password(password):
            # Anyone with an invitation can type any address, so the account may not be this person's.
            raise CommandError(f"{user.email} exists with another password. Invite them by link, or pass --reset.")
        set_role(operator, user, options["role"])
        return f"{user.email} now has the role {options['role']} in {operator.tenant.slug}."


def read_password() -> str:
    if sys.stdin.isatty():
        password = getpass()
        validate_password(password)
        if getpass("Password again: ") != password:
            raise CommandError("The two passwords differ.")
        return password
    if password := sys.stdin.readline().rstrip("\r\n"):
        return password
    raise CommandError("Standard input held no password.")
