"""The PostgreSQL and Valkey programs, installed once from conda-forge into a cache."""

import os
import subprocess
import sys
from pathlib import Path

import platformdirs

from launcher.locks import holding

POSTGRES_MAJOR = "17"
PACKAGES = [f"postgresql {POSTGRES_MAJOR}.*", "valkey-server >=8"]


def cache_dir() -> Path:
    if given := os.environ.get("TURNLIGHT_CACHE_DIR"):
        return Path(given).expanduser().resolve()
    # Root runs the programs as another user, who cannot enter root's home.
    return Path("/var/cache/turnlight") if os.geteuid() == 0 else platformdirs.user_cache_path("turnlight")


def program(name: str) -> Path:
    prefix = cache_dir() / f"services-{POSTGRES_MAJOR}"
    if not (prefix / "installed").exists():
        _install(prefix)
    return prefix / "bin" / name


def _install(prefix: Path) -> None:
    umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with holding(prefix.with_suffix(".lock")):
            if (prefix / "installed").exists():
                return
            print("Downloading PostgreSQL and Valkey from conda-forge (about 55 MB, once)…", file=sys.stderr)
            # The download has a process of its own, so that the supervisor never carries the installer's memory.
            download = Path(__file__).with_name("download.py")
            if subprocess.run([sys.executable, "-P", download, prefix, *PACKAGES]).returncode:
                raise SystemExit(1)
            (prefix / "installed").touch()
    except OSError as error:
        raise SystemExit(f"Cannot install into {prefix} ({error.strerror}). Set TURNLIGHT_CACHE_DIR.") from None
    finally:
        os.umask(umask)
