"""Every request here is aimed at a receiver that the test started on loopback."""

import datetime
import logging
import ssl
import threading
import time
from ipaddress import IPv4Address, IPv6Address, ip_address
from random import Random

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.core.exceptions import ValidationError

from common import outbound
from common.outbound import Forbidden, Unreachable, is_public, post, validate_url
from tests.alerts.receiver import Receiver


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "hooks.test", "[::ffff:127.0.0.1]", "[::ffff:7f00:1]", "2130706433", "0x7f.1", "127.1"]
)
def test_loopback_in_any_spelling_gets_no_connection_until_it_is_listed(receiver, names, settings, host):
    names["hooks.test"] = ["127.0.0.1"]
    url = f"http://{host}:{receiver.server_port}/"
    settings.OUTBOUND_ALLOW = []
    with pytest.raises(Forbidden):
        post(url, b"", {})
    with pytest.raises(ValidationError, match="TURNLIGHT_OUTBOUND_ALLOW"):
        validate_url(url)
    assert receiver.connections == 0

    settings.OUTBOUND_ALLOW = ["127.0.0.1"]
    validate_url(url)
    if "::" not in host:  # A machine may have no IPv6.
        assert post(url, b"", {}).status == 200


@pytest.mark.parametrize(
    "address",
    "0.0.0.0 10.1.2.3 100.64.0.9 127.8.8.8 169.254.7.7 172.31.0.9 192.0.0.77 192.168.9.9 198.18.0.9 224.0.0.9 "  # noqa: SIM905
    "240.0.0.9 255.255.255.255 :: ::1 fe80::9 fec0::9 fc12::9 ff0e::9 2001:db8::9 64:ff9b:1::9 2001::9".split(),
)
def test_special_ranges_are_not_public(address):
    assert not is_public(ip_address(address))


def test_an_ipv6_form_is_never_more_public_than_the_ipv4_address_inside_it():
    random = Random(1)
    inner = [IPv4Address(bytes([first]) + random.randbytes(3)) for first in range(256)]
    assert {is_public(address) for address in inner} == {True, False}
    for address in inner:
        for prefix in ("::ffff:", "64:ff9b::"):
            assert is_public(IPv6Address(f"{prefix}{address}")) == is_public(address)
        for tunnel in (
            f"::{address}",
            f"::ffff:0:{address}",
            f"2a00::5efe:{address}",
            0x2002 << 112 | int(address) << 80,
        ):
            assert not is_public(IPv6Address(tunnel))
    assert is_public(IPv6Address("2a00::9"))


@pytest.mark.parametrize(
    ("entry", "is_allowed"),
    [
        ("hooks.test", True),
        ("Hooks.Test:{port}", True),
        ("127.0.0.1", True),
        ("127.0.0.1:{port}", True),
        ("127.0.0.0/8", True),
        ("hooks.test:1", False),
        ("127.0.0.1:1", False),
        ("test", False),
        ("127.0.1.0/24", False),
        ("", False),
    ],
)
def test_the_operator_lists_hosts_ports_addresses_and_networks(receiver, names, settings, entry, is_allowed):
    names["hooks.test"] = ["127.0.0.1"]
    settings.OUTBOUND_ALLOW = [entry.format(port=receiver.server_port)]
    url = f"http://hooks.test:{receiver.server_port}/"
    if is_allowed:
        post(url, b"", {})
    else:
        with pytest.raises(Forbidden):
            post(url, b"", {})
    assert receiver.connections == is_allowed


def test_a_name_is_resolved_once_and_keeps_its_host_header(receiver, names):
    answers = [["127.0.0.1"]]
    names["hooks.test"] = answers.pop
    post(f"http://ann:p%40ss@hooks.test:{receiver.server_port}/a/b?c=d", b"body", {"X-Own": "1"})
    [request] = receiver.requests
    assert (request.path, request.body, request.headers["X-Own"]) == ("/a/b?c=d", b"body", "1")
    assert request.headers["Host"] == f"hooks.test:{receiver.server_port}"
    assert request.headers["Authorization"] == "Basic YW5uOnBAc3M="


def test_redirects_and_proxy_variables_lead_nowhere(receiver, settings, monkeypatch):
    with Receiver() as other:
        settings.OUTBOUND_ALLOW = ["127.0.0.1"]
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        receiver.answer_with(307, Location=other.url)
        assert "Redirects are not followed" in post(receiver.url, b"", {}).problem
    assert (receiver.connections, other.connections) == (1, 0)


def test_an_endless_reply_is_cut(receiver):
    def endless(handler, _):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        while True:
            handler.wfile.write(bytes(50_000))

    receiver.answer = endless
    assert len(post(receiver.url, b"", {}).body) == outbound.MAX_REPLY_BYTES


def test_a_dripping_reply_is_given_up(receiver, monkeypatch):
    def dripping(handler, _):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\nX-Slow: ")
        while True:
            handler.wfile.write(b"x")
            time.sleep(0.02)

    monkeypatch.setattr(outbound, "TOTAL_SECONDS", 0.2)
    receiver.answer = dripping
    with pytest.raises(Unreachable, match="No whole reply"):
        post(receiver.url, b"", {})


def test_a_resolver_that_hangs_is_given_up(names, monkeypatch):
    released = threading.Event()
    names["hooks.test"] = lambda: released.wait() and []
    monkeypatch.setattr(outbound, "RESOLVE_SECONDS", 0.05)
    with pytest.raises(Unreachable, match="could not be resolved"):
        post("http://hooks.test/", b"", {})
    released.set()


def test_the_certificate_must_match_the_name_and_not_the_address(names, settings, tmp_path, monkeypatch):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name.from_rfc4514_string("CN=hooks.test"), datetime.timedelta(days=1)
    certificate = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day).add_extension(
        x509.SubjectAlternativeName([x509.DNSName("hooks.test")]), False
    )
    pem, path = serialization.Encoding.PEM, tmp_path / "hooks.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    monkeypatch.setattr(outbound, "_tls", outbound._tls.__wrapped__)
    server, context = Receiver(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    names["hooks.test"] = names["other.test"] = settings.OUTBOUND_ALLOW = ["127.0.0.1"]
    with server:
        assert post(f"https://hooks.test:{server.server_port}/", b"", {}).status == 200
        with pytest.raises(Unreachable, match="certificate"):
            post(f"https://other.test:{server.server_port}/", b"", {})
    assert len(server.requests) == 1


def test_the_url_reaches_no_log(receiver, caplog):
    caplog.set_level(logging.DEBUG, "httpx")
    post(f"{receiver.url}/secret-path", b"", {})
    assert "secret-path" not in caplog.text


@pytest.mark.parametrize(
    "url",
    ["", "hooks.test/x", "ftp://hooks.test/", "file:///x", "http://", "http://hooks.test:0", "http://hooks.test:99999",
     "http://hooks.test/a b", "http://hooks.test/\0", "http://[x]/", "http://xn--/", "http://hooks.test/" + "x" * 2000],
)  # fmt: skip
def test_a_url_must_be_whole(url):
    with pytest.raises(ValidationError, match="whole URL"):
        validate_url(url)


def test_a_name_that_does_not_resolve_yet_can_be_saved():
    assert validate_url("https://later.test/hook") is None
