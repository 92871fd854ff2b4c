"""Which of a project's lockfiles is used, and how the others differ from it."""

import re
from dataclasses import dataclass, replace

from grader.environments import readers
from grader.environments.lock import Local, Lock, Need
from grader.environments.readers import common, pyproject, requirements
from grader.environments.target import Target
from grader.errors import GraderError, Problem, TeamFault
from grader.files import Tree
from grader.reproduction.trees import MAKEFILES

_CONDA = re.compile(r"(environment|conda[\w.-]*|env)\.ya?ml|conda[\w-]*\.lock|pixi\.(lock|toml)", re.I)
_INSTALLS_ITSELF = re.compile(r"""\binstall\b[^\n#;&]{0,80}\s["']?\./?(\[|["']|\s|$)""")
_RELOCK = {"uv.lock": "uv lock", "poetry.lock": "poetry lock"}


@dataclass(frozen=True)
class Choice:
    lock: Lock | None
    notes: tuple[str, ...] = ()


def choose(tree: Tree, target: Target) -> Choice:
    """The file that locks best. One that cannot be read is a fault, unless another locks as well."""
    locks, faults = _read_all(tree, target)
    if not any(lock.needs for lock in locks):
        _refuse_conda(tree)
    # A pyproject.toml that only configures tools asks for nothing, and is no lock.
    locks = [lock for lock in locks if lock.needs or lock.local or lock.path != pyproject.PATH]
    best = min(locks, key=_weakness, default=None)
    if faults and (best is None or not best.needs or best.pinning == "loose"):
        raise next(iter(faults.values()))
    if best is None:
        setup = pyproject.is_package(tree) and tree.file("setup.py")
        return Choice(Lock("setup.py", local=(Local(".", "setup.py"),)) if setup else None)
    notes = [f"{path} was not used: {fault}" for path, fault in faults.items()]
    for other in locks:
        if other.path == pyproject.PATH and best.path in _RELOCK:
            best = _against_declared(best, other, tree)
        elif other is not best and (differences := _differences(best, other)):
            reason = "locks more fully" if _weakness(best) < _weakness(other) else "is preferred to it"
            notes.append(f"{other.path} was not used, as {best.path} {reason}. {differences[0][1]}")
    if all(each.path != "." for each in best.local) and _installs_itself(tree):
        best = replace(best, local=(*best.local, Local(".", pyproject.PATH, implied=True)))
    return Choice(best, tuple(notes))


def _read_all(tree: Tree, target: Target) -> tuple[list[Lock], dict[str, TeamFault]]:
    found = readers.lockfiles(tree)
    locks, faults = {}, {}
    for path, read in found.items():
        try:
            locks[path] = read(tree, path, target)
        except TeamFault as fault:
            faults[path] = fault
    lists = [path for path in locks if found[path] is requirements.read]
    extra = sorted(filter(requirements.is_development, lists), key=lambda path: _weakness(locks[path]))
    # requirements-dev.in and the like are the sources of a better file, and would only loosen it.
    extra = [path for path in extra if _weakness(locks[path]) == _weakness(locks[extra[0]])]
    if main := [path for path in lists if not requirements.is_development(path)]:
        locks = {path: lock for path, lock in locks.items() if path in main or path not in lists}
    for path in main if extra else ():
        try:
            locks[path] = requirements.read(tree, path, target, *extra)
        except TeamFault as fault:
            # Compiled apart, the two files may differ on a version. The main one then decides.
            faults[f"The line of {extra[0]} that conflicts"] = fault
            named = {need.name for need in locks[path].needs}
            more = requirements.read(tree, extra[0], target).needs
            more = tuple(replace(need, development=True) for need in more if need.name not in named)
            locks[path] = replace(locks[path], needs=locks[path].needs + more)
    return list(locks.values()), faults


def _weakness(lock: Lock) -> tuple[bool, int, bool]:
    own = [need for need in lock.needs if not need.development]
    rank = ("hashed", "pinned", "loose").index(replace(lock, needs=tuple(own)).pinning)
    # Documentation has requirements of its own, which are not the project's.
    return not lock.needs or bool(re.search(r"(?i)(?<![a-z])docs?(?![a-z])", lock.path)), rank, not own


def _differences(lock: Lock, other: Lock) -> list[tuple[Need, str]]:
    """What `other` asks for that `lock` does not give."""
    locked = {need.name: need.version for need in lock.needs}
    found = []
    for need in other.needs:
        if need.name not in locked:
            found.append((need, f"{need.location} asks for {need}, which {lock.path} lacks."))
        elif (version := locked[need.name]) and not need.specifier.contains(version, prereleases=True):
            found.append((need, f"{need.location} asks for {need}, but {lock.path} has {version}."))
    return found


def _against_declared(lock: Lock, declared: Lock, tree: Tree) -> Lock:
    """A lock that is behind pyproject.toml is used as it is, with the packages that it lacks added."""
    text = tree.text(pyproject.PATH)
    settled = re.search(r"(?m)^(override-dependencies|exclude-dependencies|conflicts)\b", text)
    locked = {need.name for need in lock.needs}
    entries = common.locate(tree.text(lock.path), lock.path, r'name = "([\w.-]+)"')
    differences = [
        (need, sentence)
        for need, sentence in _differences(lock, declared)
        if (not settled if need.name in locked else need.name not in entries)
    ]
    if not differences:
        return lock
    message = f"{lock.path} is out of date, and was used all the same: {differences[0][1]}"
    fix = f"Run `{_RELOCK[lock.path]}`, and commit {lock.path}."
    return replace(
        lock,
        needs=lock.needs + tuple(need for need, _ in differences if need.name not in locked),
        problems=(Problem("stale-lock", message, fix, differences[0][0].location),),
    )


def _installs_itself(tree: Tree) -> bool:
    """A file with hashes cannot hold `-e .`, so the project's own package is looked for beside it."""
    recipes = (tree.text(name) for name in MAKEFILES if tree.file(name))
    packaged = tree.file(pyproject.PATH) or tree.file("setup.py")
    return pyproject.is_package(tree) or bool(packaged and any(map(_INSTALLS_ITSELF.search, recipes)))


def _refuse_conda(tree: Tree) -> None:
    found = [path for path in tree.paths if _CONDA.fullmatch(path)]
    for path in filter(lambda path: path.lower().startswith("requirements"), readers.lockfiles(tree)):
        if re.search(r"(?m)^(@EXPLICIT|# \$ conda create)", tree.text(path)):
            found.append(path)
    if found:
        raise GraderError(
            f"The environment is given only for conda or pixi ({found[0]}), which the grader cannot build. "
            "Mark this team by hand, or ask it to add a requirements file or uv.lock."
        )
