"""The cache folder, and the scratch folders inside it."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from grader.files import remove


def root() -> Path:
    return Path(os.environ.get("GRADER_CACHE") or platformdirs.user_cache_dir("repro-grader")).resolve()


def folder(name: str) -> Path:
    path = root() / name
    path.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty private folder on the cache's file system, locked while in use and then removed."""
    lock = folder("scratch") / f"{uuid.uuid4().hex}.lock"
    try:
        with FileLock(lock):
            path = Path(tempfile.mkdtemp(prefix=f"{lock.stem}.", dir=lock.parent))
            try:
                yield path
            finally:
                remove(path)
    finally:
        lock.unlink(missing_ok=True)


def sweep() -> None:
    """Remove the scratch folders that killed graders left."""
    for path in folder("scratch").glob("*.*/"):
        lock = path.with_suffix(".lock")
        with suppress(Timeout, OSError):
            with FileLock(lock, timeout=0):
                remove(path)
            lock.unlink(missing_ok=True)
