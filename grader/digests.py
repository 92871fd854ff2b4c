"""Digests that say whether work has to be done again."""

import hashlib
from functools import cache
from pathlib import Path

from pydantic_core import to_json

from grader import __version__
from grader.files import Tree, sha256


def digest(*parts: object) -> str:
    return hashlib.sha256(to_json(parts)).hexdigest()


def content(path: Path) -> str:
    """Of a file, or of the files in a folder."""
    if path.is_dir():
        return digest({name: sha256(path / name) for name in Tree(path).paths if "__pycache__" not in name})
    return sha256(path)


@cache
def grader_version() -> str:
    """With a digest of the code, since installs from two commits can share a version number."""
    package = Path(__file__).parent
    names = [name for name in Tree(package).paths if "__pycache__" not in name]
    code = {name: sha256(package / name) for name in names if not name.startswith("rubrics/")}
    return f"{__version__}+{digest(code)[:8]}"
