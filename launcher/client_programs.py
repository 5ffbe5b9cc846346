"""psql and pg_dump, for the embedded database or an external one."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from django.db import connection

from launcher.programs import program


def client_program(name: str) -> Path:
    """The machine's own if it is as new as an external server, which spares a download. Otherwise ours."""
    if os.environ.get("DATABASE_URL") and (own := shutil.which(name)):
        major = re.search(r"\d+", subprocess.run([own, "--version"], capture_output=True, text=True).stdout)
        connection.ensure_connection()
        if major and int(major[0]) >= connection.connection.info.server_version // 10_000:
            return Path(own)
    return program(name)


def client_command(name: str, *options: str) -> tuple[list[str], dict[str, str]]:
    """A command line and its environment. The password is in the latter, where other users cannot see it."""
    (_, *where), secrets = connection.client.settings_to_cmd_args_env(connection.settings_dict, options)
    return [str(client_program(name)), *where], {**os.environ, **(secrets or {})}
