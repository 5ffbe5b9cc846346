import os
from typing import Any

from django.core.management.commands import dbshell

from launcher.client_programs import client_program


class Command(dbshell.Command):
    help = "Open psql on the database. Options after -- are passed to it."

    def handle(self, **options: Any) -> None:
        os.environ["PATH"] = os.pathsep.join([str(client_program("psql").parent), *os.get_exec_path()])
        super().handle(**options)
