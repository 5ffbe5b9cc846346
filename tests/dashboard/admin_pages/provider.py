"""An OpenID Connect provider on loopback, which signs in whoever `claims` names without asking."""

import json
import time
from base64 import urlsafe_b64encode
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from secrets import token_hex
from threading import Thread
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt

CLIENT_ID = "turnlight"
CLIENT_SECRET = "a client secret of thirty-two bytes"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, issuer = urlsplit(self.path), self.server.issuer
        if url.path == "/.well-known/openid-configuration":
            endpoints = {f"{name}_endpoint": f"{issuer}/{name}" for name in ("authorization", "token", "userinfo")}
            self.reply(200, endpoints | {"issuer": issuer, "jwks_uri": f"{issuer}/keys"})
        elif url.path == "/authorization":
            asked, code = dict(parse_qsl(url.query)), token_hex()
            self.server.challenges[code] = asked["code_challenge"]
            self.reply(
                302, {}, Location=f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            )
        else:
            self.reply(200, self.server.claims)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        proof = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).rstrip(b"=").decode()
        if (form["client_secret"], proof) != (CLIENT_SECRET, self.server.challenges.pop(form["code"], None)):
            return self.reply(400, {"error": "invalid_grant"})
        now = int(time.time())
        claims = {"iss": self.server.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 60} | self.server.claims
        return self.reply(200, {"access_token": token_hex(), "id_token": jwt.encode(claims, CLIENT_SECRET)})

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running_provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.issuer, server.challenges = f"http://127.0.0.1:{server.server_port}", {}
        server.claims = {"sub": "1001", "email": "Ada@example.com", "email_verified": True}
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
