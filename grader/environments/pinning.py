"""How fully a lock fixes its packages, in words for its team."""

from collections.abc import Sequence

from grader.environments.choice import Choice
from grader.environments.closure import Gap
from grader.errors import Problem
from grader.evidence import EnvironmentRecord

_FIX = (
    "List what you import in requirements.in, run `uv pip compile requirements.in --universal "
    "--generate-hashes -o requirements.txt`, and commit both. Or use `uv lock`, and commit uv.lock."
)
_LISTED = 6


def unreadable(problem: Problem) -> EnvironmentRecord:
    path = (problem.location or "").partition(":")[0]
    return EnvironmentRecord(lockfile=path, pinning="loose", lock_problems=(problem,), build_problem=problem)


def judged(choice: Choice, gaps: Sequence[Gap]) -> EnvironmentRecord:
    """The lock's part of the record. `gaps` is what its packages were seen to require beyond it."""
    lock = choice.lock
    if lock is None or not (lock.needs or lock.local or lock.path.endswith((".lock", ".toml"))):
        seen = f"{lock.path} lists no package" if lock else "The project has no lockfile"
        message = f"{seen}, so it ran with Python's standard library alone."
        problem = Problem("no-lockfile", message, _FIX, lock.path if lock else "requirements.txt")
        return EnvironmentRecord(
            lockfile=lock and lock.path, lock_problems=(problem,), lock_notes=choice.notes
        )
    problems = list(lock.problems)
    loose = [need for need in lock.needs if not need.version]
    if loose:
        message = f"No exact version is fixed for {_some([str(need) for need in loose])}."
        problems.append(Problem("loose-versions", message, _FIX, loose[0].location))
    development = {need.name for need in lock.needs if need.development}
    missing = [gap for gap in gaps if not gap.found and not gap.excused]
    if missing:
        names = {gap.need.name: f"{gap.need.name} (for {gap.by.name})" for gap in reversed(missing)}
        message = f"{lock.path} leaves out indirect packages, so their versions are free: "
        message += f"{_some(sorted(names.values()))}."
        problems.append(Problem("indirect-not-locked", message, _FIX, missing[0].need.location))
    if unhashed := [need for need in lock.needs if need.version and not need.hashes]:
        message = f"There is a version but no SHA-256 hash for {_some([need.name for need in unhashed])}."
        problems.append(Problem("no-hashes", message, _FIX, unhashed[0].location))
    pinning = "pinned" if problems else "hashed"
    if lock.pinning == "loose" or any(gap.by.name not in development for gap in missing):
        pinning = "loose"
    return EnvironmentRecord(
        lockfile=lock.path, pinning=pinning, lock_problems=tuple(problems), lock_notes=choice.notes
    )


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more
