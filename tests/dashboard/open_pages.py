"""Using a page's forms with the test client, which posts what a browser would have."""

import html
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urldefrag


@dataclass
class Form:
    action: str
    fields: dict = field(default_factory=dict)
    # Each button's words lead to the field that it adds.
    buttons: dict = field(default_factory=dict)


class Forms(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.here, self.found, self.named, self.text = page.wsgi_request.get_full_path(), [Form("")], {}, ""
        self.feed(page.text.partition("<main")[2].partition("</main>")[0])

    def handle_starttag(self, tag, attrs):
        given, fields = dict(attrs), self.found[-1].fields
        if tag == "form":
            self.found.append(Form(urldefrag(given.get("action") or self.here).url))
        elif tag in ("button", "select", "textarea"):
            self.named, self.text = given, ""
        elif tag == "option" and self.named.get("name") and ("selected" in given or self.named["name"] not in fields):
            fields[self.named["name"]] = [given.get("value", "")]
        elif tag == "input" and ("checked" in given or given.get("type") not in ("checkbox", "radio")):
            fields.setdefault(given.get("name"), []).append(given.get("value", ""))

    def handle_data(self, data):
        self.text += data

    def handle_endtag(self, tag):
        name = self.named.get("name")
        if tag == "textarea":
            self.found[-1].fields[name] = [self.text]
        elif tag == "button":
            self.found[-1].buttons[self.text.strip()] = {name: self.named.get("value", "")} if name else {}


def form_on(page, which):
    """Finds the first form that has this button or this action."""
    return next(form for form in Forms(page).found if which in (form.action, *form.buttons))


def press(page, button, /, **typed):
    form = form_on(page, button)
    reply = page.client.post(form.action, form.fields | form.buttons[button] | typed, follow=True)
    assert reply.status_code == 200
    return reply


def shown_on(page, which=None):
    form = form_on(page, which) if which else Forms(page).found[-1]
    return {"shown": form.fields["shown"]}


def words_on(reply):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", reply.text)).split())
