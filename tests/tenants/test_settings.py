import gzip
import json
import logging
import os
import subprocess
import sys

import pytest
from django.conf import settings
from django.http import StreamingHttpResponse
from django.templatetags.static import static

from config.logs import DiscreetFormatter
from config.middleware import CompressedPages

CARD = "4111 1111 1111 1111"


def in_a_process(code, **environment):
    command = [sys.executable, "-W", "error", "-c", code]
    return subprocess.run(command, env=os.environ | environment, cwd=settings.BASE_DIR, capture_output=True, text=True)


def settings_with(*names, **environment):
    code = f"import json, config.settings as s; print(json.dumps([getattr(s, name) for name in {names}]))"
    return json.loads(in_a_process(code, **environment).stdout)


def test_an_https_address_makes_cookies_secure():
    names = ("SESSION_COOKIE_SECURE", "CSRF_COOKIE_SECURE", "SECURE_HSTS_SECONDS", "SECURE_PROXY_SSL_HEADER")
    assert not any(settings_with(*names, TURNLIGHT_URL="http://calls.example:8000"))
    *secure, hosts = settings_with(*names, "ALLOWED_HOSTS", TURNLIGHT_URL="https://calls.example/")
    assert all(secure)
    assert "calls.example" in hosts
    assert not settings.SECURE_SSL_REDIRECT


def test_an_address_with_no_scheme_stops_the_start_with_one_line():
    [line] = in_a_process("import config.settings", TURNLIGHT_URL="calls.example").stderr.splitlines()
    assert "TURNLIGHT_URL" in line


def test_mail_and_recordings_go_where_the_environment_says():
    assert "dummy" in settings_with("EMAIL_BACKEND", EMAIL_URL="")[0]
    names = ("EMAIL_HOST", "EMAIL_USE_TLS", "SENDS_MAIL", "OUTBOUND_ALLOW", "STORAGES")
    *values, storages = settings_with(
        *names,
        EMAIL_URL="smtp+tls://me:pw@mail.example:587",
        TURNLIGHT_OUTBOUND_ALLOW="hooks.example, 192.0.2.0/24",
        TURNLIGHT_RECORDINGS_BUCKET="calls",
    )
    assert values == ["mail.example", True, True, ["hooks.example", "192.0.2.0/24"]]
    assert storages["recordings"]["OPTIONS"] == {"bucket_name": "calls"}


def test_pages_are_compressed_private_and_run_no_inline_script(client, db):
    reply = client.get("/accounts/login/", headers={"accept-encoding": "gzip"})
    assert b"Sign in" in gzip.decompress(reply.content)
    assert "default-src 'self'" in reply["Content-Security-Policy"]
    assert "unsafe" not in reply["Content-Security-Policy"]
    assert "no-store" in reply["Cache-Control"]


def test_event_streams_are_not_compressed(rf):
    stream = StreamingHttpResponse([b"data: 1\n\n"], content_type="text/event-stream")
    reply = CompressedPages(lambda _: stream)(rf.get("/", headers={"accept-encoding": "gzip"}))
    assert list(reply) == [b"data: 1\n\n"]


def test_static_files_are_compressed_and_cached(client):
    reply = client.get(static("admin_pages/connect.js"), headers={"accept-encoding": "gzip, br"})
    assert gzip.decompress(reply.content) == (settings.BASE_DIR / "static/admin_pages/connect.js").read_bytes()
    assert "javascript" in reply["Content-Type"]
    assert "max-age=31536000" in reply["Cache-Control"]
    assert client.get(static("admin_pages/connect.js")).content == gzip.decompress(reply.content)
    part = client.get(static("admin_pages/connect.js"), headers={"accept-encoding": "gzip", "range": "bytes=5-404"})
    assert (part.status_code, part.content) == (206, gzip.decompress(reply.content)[5:405])
    assert client.get(f"{settings.STATIC_URL}../manage.py").status_code == 404


@pytest.fixture
def log(caplog, monkeypatch):
    """What reaches the real handler's stream."""
    monkeypatch.setattr(caplog.handler, "formatter", DiscreetFormatter())
    logging.getLogger("django").addHandler(caplog.handler)
    yield caplog
    logging.getLogger("django").removeHandler(caplog.handler)


def test_a_failed_request_is_logged_by_its_route_and_stack(client, db, log, monkeypatch):
    def fail(token):
        raise ExceptionGroup(token, [ValueError(token)]) from KeyError(token)

    monkeypatch.setattr("tenants.members.find_invitation", fail)
    client.raise_request_exception = False
    client.get(f"/join/{CARD}?q={CARD}")
    client.get("/accounts/login/", headers={"host": "4111.example"})
    assert "4111" not in log.text
    for expected in ("500 from join", "joining.py", "builtins.ValueError", "builtins.KeyError", "TURNLIGHT_URL"):
        assert expected in log.text


def test_no_library_can_log_a_value():
    code = f"""
import logging, django
django.setup()
card = {CARD!r}
for name in ("uvicorn.error", "uvicorn.access", "celery.task", "celery.app.trace", "django.security.csrf", "asyncio"):
    logging.getLogger(name).error("formatted already: " + card)
    logging.getLogger(name).error("could not read %r", card, exc_info=ValueError(card))
logging.getLogger("runs.pipeline").warning("set aside %d: %s", 3, ValueError(card))
"""
    written = in_a_process(code).stderr
    assert "4111" not in written
    assert written.count("could not read") == written.count("builtins.ValueError") + 1 == 6
    assert "set aside 3: ValueError" in written
