"""Installs the committed code as users do. These need the package index, so they run only with `-m packaging`."""

import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.server import eventually

pytestmark = pytest.mark.packaging
ROOT = Path(__file__).parent.parent.parent
SEND = """
from turnlight_client import Turnlight
with Turnlight().run(run_id="installed", agent="front-desk") as run:
    run.message("user", "Hello")
"""


def install(how, project, folder):
    """The programs of a new environment that holds only this project."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    pip = [folder / "bin" / "python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
    if how == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder / "dist", ROOT / project], check=True)
        [source] = (folder / "dist").glob("*.whl")
    else:
        source = f"git+{ROOT.as_uri()}" + (f"#subdirectory={project}" if project else "")
    subprocess.run([*pip, "install", source], check=True)
    return folder / "bin"


@pytest.mark.parametrize("how", ["wheel", "git"])
def test_installed_server_shows_what_the_installed_client_sends(how, make_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    server = make_server()
    server.program = [install(how, "", tmp_path / "server") / "turnlight"]
    tenant = server.start().new_tenant()

    page = httpx.get(f"{server.url}/dashboard", follow_redirects=True).raise_for_status()
    assets = re.findall(r'"(/static/[^"#]+)', page.text)
    assert assets
    for asset in assets:
        httpx.get(server.url + asset).raise_for_status()

    client = install(how, "clients/python", tmp_path / "client") / "python"
    settings = {"TURNLIGHT_URL": server.url, "TURNLIGHT_KEY": tenant.keys["ingest"]}
    subprocess.run([client, "-c", SEND], env=settings, check=True)
    status = f"{server.url}/runs/installed/status"
    eventually(lambda: httpx.get(status, headers=tenant.headers("read")).json().get("status") == "success")
