"""Every route that the server has, read from its URL configuration."""

from dataclasses import dataclass
from urllib.parse import quote

from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize

from runs.streams.routing import websocket_urlpatterns


@dataclass(frozen=True)
class Route:
    # Such as "/runs/%(run_id)s/turns".
    template: str
    parameters: list[str]
    view: object

    def __str__(self):
        return self.template % {name: f"{{{name}}}" for name in self.parameters}

    @property
    def is_api(self):
        return hasattr(self.view, "cls")

    @property
    def stated(self):
        owner = getattr(self.view, "view_class", None) or getattr(self.view, "consumer_class", None)
        in_as_view = getattr(self.view, "initkwargs", {}).get("access_rule")
        return getattr(self.view, "access_rule", None) or in_as_view or getattr(owner, "access_rule", None)

    @property
    def rules(self):
        """By method. A function does not say which methods it takes, so it is tried with GET and POST."""
        if hasattr(self.view, "view_class"):
            methods = [
                name.upper()
                for name in ("get", "post", "put", "patch", "delete")
                if hasattr(self.view.view_class, name)
            ]
        else:
            methods = list(self.stated) if isinstance(self.stated, dict) else ["GET", "POST"]
        return {method: self.stated.get(method) if isinstance(self.stated, dict) else self.stated for method in methods}

    def path(self, arguments):
        missing = set(self.parameters) - set(arguments)
        assert not missing, f"{self} needs a real object for {missing}: add one to `arguments` in tests/routes/world.py"
        return self.template % {name: quote(str(arguments[name]), safe="") for name in self.parameters}


def walk(patterns, prefix=""):
    for entry in patterns:
        regex = prefix + entry.pattern.regex.pattern.removeprefix("^")
        if isinstance(entry, URLResolver):
            yield from walk(entry.url_patterns, regex)
        else:
            for template, parameters in normalize(regex):
                yield Route(f"/{template}", parameters, entry.callback)


HTTP_ROUTES = list(walk(get_resolver().url_patterns))
SOCKET_ROUTES = list(walk(websocket_urlpatterns))
