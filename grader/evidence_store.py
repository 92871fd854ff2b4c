"""Evidence in a team's folder, named after all that it depends on, so that it is collected once."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from grader import files
from grader.checks import lookup
from grader.digests import content, digest, grader_version
from grader.evidence import Evidence
from grader.files import Tree
from grader.rubric import Rubric

_SEAL = "hashes.json"
_BEARS_ON_RUNS = {
    *("target", "test_target", "outputs", "intermediates", "paths", "limits"),
    *("default_python", "allowed_hosts", "spellings"),
}


def settings_digest(rubric: Rubric, sandbox: str) -> str:
    """Of what changes the runs. Points, tolerances, costs and overrides do not."""
    data = rubric.data
    own = {
        check: entry.command or content(entry.pytest or Path())
        for check, entry in rubric.checks.items()
        if entry.command or entry.pytest
    }
    return digest(
        grader_version(),
        sandbox == "none",
        rubric.model_dump(include=_BEARS_ON_RUNS),
        data and (data.model_dump(exclude={"file", "url", "credit"}), data.file and content(data.file)),
        sorted(lookup.needs(rubric) - {"history", "reference"}),
        sorted(own.items()),
    )


def load(folder: Path) -> Evidence | None:
    """None where it is absent or damaged."""
    with suppress(OSError, ValueError, AttributeError):
        hashes = json.loads((folder / _SEAL).read_bytes())
        if all(files.sha256(folder / path) == sha for path, sha in hashes.items()):
            return Evidence.model_validate_json((folder / "evidence.json").read_bytes())
    return None


def store(folder: Path, fill: Callable[[Path], None]) -> Evidence:
    """Have `fill` write new evidence, which takes the folder's place only once it is whole."""
    for stale in folder.parent.glob("*.draft"):
        files.remove(stale)
    draft = folder.with_suffix(".draft")
    draft.mkdir(parents=True)
    try:
        fill(draft)
        hashes = {path: files.sha256(draft / path) for path in Tree(draft).paths}
        files.save(draft / _SEAL, json.dumps(hashes, indent=0))
        files.remove(folder)
        draft.rename(folder)
    finally:
        files.remove(draft)
    return Evidence.model_validate_json((folder / "evidence.json").read_bytes())
