"""Building a team's environment, and recording what that showed of its lock."""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from packaging.specifiers import SpecifierSet

from grader.environments import choice, closure, interpreter, layout, pinning, releases, version
from grader.environments.inside.startup import PACKAGES
from grader.environments.installation import Installation
from grader.environments.layout import Environment
from grader.environments.lock import Local, Lock, Need
from grader.environments.readers import common
from grader.environments.sources import BuildFailed
from grader.environments.store import Store
from grader.environments.wheels import Wheel
from grader.errors import GraderError, TeamFault
from grader.evidence import EnvironmentRecord
from grader.files import Tree
from grader.rubric import Limits, Rubric
from grader.sandboxes.base import Sandbox

__all__ = ["Environment", "build", "tools"]

_PYTHON_TRIES = 3


def build(
    project: Tree,
    rubric: Rubric,
    sandbox: Sandbox,
    scratch: Path,
    log: Path,
    seen_at: str,
    repository: Tree | None = None,
) -> tuple[EnvironmentRecord, Environment | None]:
    """The environment, under `scratch`; or None, with the record's `build_problem`.

    `seen_at` is the project's folder as runs will see it. `repository` is given for a project in a subfolder.
    """
    wanted = version.wanted(project, rubric.default_python, repository)
    attempts = []
    try:
        # A team that fixes no Python has lost those points. Its lock may still suit another than the default.
        for minor in wanted.minors[:_PYTHON_TRIES]:
            python = interpreter.obtain(minor, wanted.patches(minor), sandbox)
            attempts.append(_Attempt(project, rubric, python, scratch, log, seen_at).run(wanted))
            if not (problem := attempts[-1][0].build_problem) or problem.cause != "no-wheel":
                break
    except OSError as error:
        raise GraderError(f"The environment could not be written: {error.strerror or error}.") from error
    record, environment = attempts[-1] if attempts[-1][1] else attempts[0]
    if record.build_problem and wanted.unsupported:
        raise GraderError(
            f"The team fixes Python {wanted.unsupported}, which the grader does not have, and its lock does "
            f"not install on {record.python}: {record.build_problem.message}"
        )
    return record, environment


def tools(requirements: Sequence[str], python: str, sandbox: Sandbox, scratch: Path) -> Path:
    """A site-packages folder with the grader's own choice of packages, such as pytest, for that Python."""
    major, minor = python.split(".")[:2]
    chosen = interpreter.obtain(f"{major}.{minor}", [], sandbox)
    with closing(Store(chosen)) as store:
        try:
            wheels = Installation(store, scratch, scratch / "tools.log", Limits()).tools(requirements)
        except (TeamFault, BuildFailed) as error:
            raise GraderError(f"Could not install {', '.join(requirements)}: {error}") from None
    folder = Path(tempfile.mkdtemp(prefix="tools-", dir=scratch)) / "environment"
    return layout.assemble(folder, chosen, wheels).folder / PACKAGES


@dataclass
class _Attempt:
    project: Tree
    rubric: Rubric
    python: interpreter.Interpreter
    scratch: Path
    log: Path
    seen_at: str
    gaps: list[closure.Gap] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def run(self, wanted: version.Wanted) -> tuple[EnvironmentRecord, Environment | None]:
        target = self.python.target
        notes, patches = wanted.notes, wanted.patches(target.minor)
        if patches and target.python.micro not in patches:
            notes += (f"Python {target.minor}.{patches[0]} is not to be had, so {target.python} ran.",)
        about: dict[str, object] = {
            "python": str(target.python),
            "python_problem": wanted.problem,
            "python_notes": notes,
        }
        self.log.touch()
        try:
            chosen = choice.choose(self.project, target)
        except TeamFault as fault:
            return pinning.unreadable(fault.problem).model_copy(update=about), None
        environment = None
        try:
            wheels = self._install(chosen.lock) if chosen.lock else {}
        except TeamFault as fault:
            about |= {"build_problem": fault.problem}
        else:
            environment = layout.assemble(self.scratch / "environment", self.python, wheels.values())
            about |= {"packages": {name: wheels[name].version for name in sorted(wheels)}}
        record = pinning.judged(chosen, self.gaps)
        return record.model_copy(update={**about, "build_notes": tuple(self.notes)}), environment

    def _install(self, lock: Lock) -> dict[str, Wheel]:
        hosts = self.rubric.allowed_hosts
        allowed = [url for url, _ in lock.indexes if common.is_allowed(url, hosts)]
        with closing(Store(self.python, allowed, hosts)) as store:
            installation = Installation(store, self.scratch, self.log, self.rubric.limits)
            try:
                self._fill(installation, lock)
            except TeamFault as fault:
                raise _with_index(fault, lock, allowed) from None
            finally:
                self.notes += installation.skipped.values()
        self.notes += [
            f"{where} names {common.shown(url)}; the grader's own package index was used instead."
            for url, where in lock.indexes
            if url not in allowed and "requirements" in where.lower()
        ]
        return installation.wheels

    def _fill(self, installation: Installation, lock: Lock) -> None:
        installation.add([need for need in lock.needs if need.version])
        asked = list(lock.needs)
        for local in {each.path: each for each in lock.local}.values():
            if wheel := self._local(installation, local):
                installation.wheels[wheel.name] = wheel
                extras = frozenset().union(*(each.extras for each in lock.local if each.path == local.path))
                asked += (
                    [] if local.implied else [Need(wheel.name, SpecifierSet(), local.location, extras=extras)]
                )
        loose = [need for need in lock.needs if not need.version and need.name not in installation.wheels]
        if not (lock.overrides and lock.path == "uv.lock"):
            named = {need.name for need in loose} | set(installation.skipped)
            self.gaps = closure.gaps(installation.wheels, asked, self.python.target, installation.skipped)
            loose += [gap.need for gap in self.gaps if not gap.found]
            self.gaps = [gap for gap in self.gaps if gap.need.name not in named]
        for gap in self.gaps:
            needs = f"{gap.by.name} {gap.by.version} needs {gap.need}"
            if gap.found and not lock.overrides:
                message = f"{needs}, but the lock has {gap.need.name} {gap.found}."
                fix = f"Do not edit versions by hand. {releases.RELOCK}"
                raise TeamFault("conflict", message, fix, gap.need.location)
            if gap.excused:
                self.notes.append(f"{needs} here, which the lock's tool left out. It was added.")
        if loose:
            installation.complete(loose, lock.constraints)

    def _local(self, installation: Installation, local: Local) -> Wheel | None:
        try:
            if archive := self.project.file(local.path):
                return installation.builder.archive(archive)
            return installation.builder.editable(self.project, local.path, self.seen_at)
        except (BuildFailed, TeamFault) as failure:
            reason = failure.problem.message if isinstance(failure, TeamFault) else str(failure)
        subject = "The project's own package" if local.path == "." else f"The package at {local.path}"
        message = f"{subject} did not install: {reason.rstrip('.')}."
        if local.implied:
            self.notes.append(f"{message} The lock does not ask for it, so the run went on.")
            return None
        fix = (
            f"Make `pip install {local.path}` work in a fresh clone, with no compiler, or stop asking for it."
        )
        raise TeamFault("source-build", message, fix, local.location)


def _with_index(fault: TeamFault, lock: Lock, allowed: list[str]) -> TeamFault:
    """A package may be missing because it is only on an index that the grader does not use."""
    problem = fault.problem
    named = [(url, where) for url, where in lock.indexes if url not in allowed]
    if problem.cause not in ("no-such-package", "no-such-version", "hash-mismatch") or not named:
        return fault
    url, where = next((each for each in named if each[1] == problem.location), named[-1])
    fix = f"{problem.fix} Whatever {where} says, packages come from the grader's index, not {common.shown(url)}."
    return TeamFault(problem.cause, problem.message, fix, problem.location)
