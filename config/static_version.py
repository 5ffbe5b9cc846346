import hashlib
from pathlib import Path


def static_version(folder: Path) -> str:
    """A short name for the present contents of a folder, the same on every machine."""
    digest = hashlib.blake2b(digest_size=5)
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            digest.update(path.read_bytes())
    return digest.hexdigest()
