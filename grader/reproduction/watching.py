"""Starts a script of `watchers/` in each Python process of a run, and reads the lines that it leaves."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import ValidationError

from grader.errors import TeamFault
from grader.files import Tree
from grader.model import Model

if TYPE_CHECKING:
    from grader.reproduction.workbench import Workbench

_RECORD = ".grader-record.jsonl"
Line = TypeVar("Line", bound=Model)


def watch(bench: "Workbench", script: str) -> tuple[dict[str, str], dict[str, Path]]:
    """The variables and the mounts for such a run."""
    folder = bench.scratch / "watchers"
    if not folder.exists():
        shutil.copytree(Path(__file__).with_name("watchers"), folder, copy_function=shutil.copyfile)
    variables = {
        "GRADER_STARTUP": f"{bench.sandbox.path('watchers', folder)}/{script}.py",
        "GRADER_RECORD": f"{bench.seen_at}/{_RECORD}",
    }
    return variables, {"watchers": folder}


def recorded(outputs: Tree, kind: type[Line]) -> list[Line]:
    lines = []
    with suppress(TeamFault):
        for line in outputs.read(_RECORD, 2**26).splitlines():
            with suppress(ValidationError):
                lines.append(kind.model_validate_json(line))
    return lines
