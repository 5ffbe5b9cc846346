"""Where this installation keeps its data and secrets, and how to reach its services."""

import base64
import os
import secrets
from pathlib import Path

import platformdirs


def data_dir() -> Path:
    folder = Path(os.environ.get("TURNLIGHT_DATA_DIR") or platformdirs.user_data_dir("turnlight"))
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder


def secret(name: str) -> str:
    """TURNLIGHT_<NAME>, or else a random value that is made once and kept in the data folder."""
    if given := os.environ.get(f"TURNLIGHT_{name}"):
        return given
    path = data_dir() / name.lower()
    if not path.exists():
        path.touch(mode=0o600)
        path.write_bytes(base64.urlsafe_b64encode(secrets.token_bytes(32)))
    return path.read_text().strip()


def database_url() -> str:
    return os.environ["DATABASE_URL"]


def redis_url() -> str:
    return os.environ["REDIS_URL"]
