"""Which of a team's commits to grade, each kept as a git bundle in the team's folder."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import ValidationError

from grader import cache, files
from grader.digests import digest, grader_version
from grader.errors import GraderError, Problem, TeamFault, UsageError
from grader.evidence import History
from grader.model import Model
from grader.result import Timing
from grader.rubric import Rubric
from grader.submissions import cloning, deadlines, history
from grader.submissions.sources import Source


@dataclass(frozen=True)
class Terms:
    """What decides the commit."""

    deadline: datetime | None = None
    extended: bool = False
    commit: str | None = None  # chosen by the lecturer


class Version(Model):
    commit: str
    tree: str
    bundle_digest: str
    history: History
    timing: Timing | None = None


class Intake(Model):
    """The content of `submission.json`."""

    terms: str  # their digest
    read_with: str = ""  # digest of the grader's version, the limits and the access to GitHub
    head: str | None = None
    versions: tuple[Version, ...] = ()  # the one on time, then the last of each day that may be late
    problem: Problem | None = None  # why there is none
    unreachable: str | None = None


def bundle(folder: Path, commit: str) -> Path:
    return folder / "bundles" / f"{commit}.bundle"


def take_in(source: Source | None, folder: Path, rubric: Rubric, terms: Terms) -> Intake:
    """Look at the repository, or without a `source` use what the folder keeps."""
    chosen_by = digest(terms, rubric.late if terms.deadline else None)
    kept = None
    with suppress(FileNotFoundError, ValidationError):
        kept = Intake.model_validate_json((folder / "submission.json").read_bytes())
    stands = kept and kept.terms == chosen_by and all(_intact(folder, each) for each in kept.versions)
    if source is None:
        if kept and stands:
            return kept
        raise GraderError("Its commit must be fetched again. Give its repository as a SOURCE.")

    blank = Intake(terms=chosen_by, read_with=digest(grader_version(), rubric.limits, bool(source.token)))
    try:
        head = cloning.head(source)
    except (TeamFault, GraderError) as error:
        if kept and kept.versions:  # a repository that has gone does not take its mark with it
            if stands:
                return kept.model_copy(update={"unreachable": str(error)})
            raise GraderError(f"Its repository can no longer be read: {error}") from None
        if isinstance(error, GraderError):
            raise
        found = blank.model_copy(update={"problem": error.problem})
    else:
        same = kept and stands and (kept.head, kept.read_with) == (head, blank.read_with)
        if kept and same and not any(each.history.shallow for each in kept.versions):
            return kept
        try:
            update: dict[str, object] = {"versions": _fetch(source, folder, rubric, terms)}
        except TeamFault as fault:
            update = {"problem": fault.problem}
        found = blank.model_copy(update={"head": head, **update})
    files.save(folder / "submission.json", found.model_dump_json())
    return found


def _intact(folder: Path, version: Version) -> bool:
    file = bundle(folder, version.commit)
    return file.is_file() and files.sha256(file) == version.bundle_digest


def _fetch(source: Source, folder: Path, rubric: Rubric, terms: Terms) -> tuple[Version, ...]:
    versions = []
    with cache.scratch() as scratch, cloning.fetch(source, scratch / "clone", rubric.limits) as clone:
        for commit, timing in _choose(source, clone, rubric, terms).items():
            file = bundle(folder, commit)
            file.parent.mkdir(parents=True, exist_ok=True)
            clone.bundle(commit, file)
            version = Version(
                commit=commit,
                tree=clone.tree(commit),
                bundle_digest=files.sha256(file),
                history=history.read(clone, commit, source),
                timing=timing,
            )
            versions.append(version)
    return tuple(versions)


def _choose(source: Source, clone: cloning.Clone, rubric: Rubric, terms: Terms) -> dict[str, Timing | None]:
    if terms.commit:
        try:
            return {clone.resolve(terms.commit): None}
        except UsageError as error:
            raise GraderError(str(error)) from None
    if terms.deadline is None:
        return {clone.head: None}
    timeline = deadlines.timeline(source, clone)
    chosen: dict[str, Timing | None] = {}
    for days in range(rubric.late.days + 1 if rubric.late else 1):
        commit = timeline.last_before(terms.deadline.astimezone(UTC) + timedelta(days=days))
        if commit and commit not in chosen:
            chosen[commit] = Timing(
                deadline=terms.deadline,
                extended=terms.extended,
                basis=timeline.basis,
                days_late=days,
                penalty_percent=min(100, days * rubric.late.percent_per_day) if rubric.late else 0,
                later_work=commit != clone.head,
            )
    if not chosen:
        message = (
            f"By {timeline.basis}, nothing came before the deadline, {terms.deadline:%Y-%m-%d %H:%M %Z}."
        )
        raise TeamFault("nothing-before-deadline", message, "Ask the lecturer for an extension.")
    return chosen
