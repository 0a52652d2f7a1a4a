"""A report's directory: held against other runs, and cleared only of what a report put there."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from biasvar.errors import SaveError
from biasvar.results import storage

MANIFEST = ".report.json"


class Folder:
    """Writes a report's files, and lists them in a manifest for the next report.

    Attributes
    ----------
    path : Path
    earlier : dict
        The manifest of the report that this one replaces.
    manifest : dict
        "files", by name with their digests, and whatever else the report wants to remember.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.earlier = read_manifest(path)
        self.manifest: dict[str, Any] = {"files": {}}

    def clear(self) -> None:
        """Delete the earlier report's files, except those that have been edited since."""
        files = self.earlier.get("files", {})
        for file in self.path.iterdir():
            if file.name in files and files[file.name] == digest(file.read_bytes()):
                file.unlink()

    def put(self, name: str, content: str | bytes) -> None:
        """Write a file, with the same bytes on every system."""
        data = content.encode() if isinstance(content, str) else content
        (self.path / name).unlink(missing_ok=True)  # never write through a link
        (self.path / name).write_bytes(data)
        self.manifest["files"][name] = digest(data)


@contextlib.contextmanager
def held(directory: Path) -> Iterator[Folder]:
    """Yield `directory`, locked against other runs, for writing a report."""
    with storage.locked(directory), saving(directory):
        folder = Folder(directory)
        try:
            yield folder
        finally:
            if folder.manifest["files"]:
                folder.put(MANIFEST, json.dumps(folder.manifest, indent=1) + "\n")


@contextlib.contextmanager
def saving(directory: Path) -> Iterator[None]:
    """Turn a failure to write in `directory` into a `SaveError`."""
    try:
        yield
    except OSError as error:
        where = error.filename or directory
        raise SaveError(f"Could not write the report to {where}: {error.strerror}.") from None


def read_manifest(directory: Path) -> dict[str, Any]:
    """Return the manifest in `directory`; an empty one if it is missing or damaged."""
    try:
        return dict(json.loads((directory / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def digest(data: bytes) -> str:
    """Return a short fingerprint of `data`."""
    return hashlib.sha256(data).hexdigest()[:16]
