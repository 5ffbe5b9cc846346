"""`<run_id:name>` in a route. Importing this module registers it."""

from urllib.parse import unquote

from django.urls import register_converter


class RunIdConverter:
    """An id may hold any character. Routes see `%2F` and `%25` still encoded, so a slash in it splits nothing."""

    regex = "[^/]+"

    def to_python(self, value: str) -> str:
        return unquote(value)

    def to_url(self, value: str) -> str:
        """`reverse` cannot write `%2F`, and refuses an id with a slash. Build links with `quote(id, safe="")`."""
        return value


register_converter(RunIdConverter, "run_id")
