"""Whether a set of packages is whole and agrees with itself, from the wheels' own metadata."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from packaging.requirements import Requirement

from grader.environments.lock import Need
from grader.environments.readers import common
from grader.environments.target import Target
from grader.environments.wheels import Wheel

_UNLISTED = ("setuptools", "wheel", "distribute")  # pip freeze and pip-compile leave them out


@dataclass(frozen=True)
class Gap:
    """A requirement of an installed package that is not met."""

    need: Need  # at the line of the package that requires it
    by: Wheel
    found: str | None  # the version that is there
    excused: bool  # a lock made in the ordinary way, on another system, would not list it


def gaps(
    wheels: Mapping[str, Wheel], asked: Iterable[Need], target: Target, skipped: Collection[str] = ()
) -> list[Gap]:
    """What the packages `asked` for, with their extras, require and do not find among `wheels`."""
    found = []
    pending = [need for need in asked if need.name in wheels][::-1]
    places = {need.name: need.location for need in pending}
    walked: set[tuple[str, str]] = set()
    while pending:
        parent = pending.pop()
        extras = frozenset(extra for extra in ("", *parent.extras) if (parent.name, extra) not in walked)
        walked |= {(parent.name, extra) for extra in extras}
        for line in wheels[parent.name].requires if extras else ():
            if extras == {""} and "extra ==" in line and " or " not in line:  # most lines, and slow to parse
                continue
            try:
                requirement = Requirement(line)
                if not target.wants(requirement.marker, extras):
                    continue
                if common.named(requirement.name) in wheels:  # the lock has said where it comes from
                    requirement.url = None
                need = common.need_of(requirement, places.get(parent.name, parent.location))
            except common.MISSHAPEN:  # old wheels have lines that are no longer valid
                continue
            there = wheels.get(need.name)
            if there and need.specifier.contains(there.version, prereleases=True):
                pending.append(need)
            elif there or need.name not in ("pip", *skipped):
                everywhere = all(other.wants(requirement.marker, extras) for other in target.elsewhere())
                excused = not there and (need.name in _UNLISTED or not everywhere)
                found.append(Gap(need, wheels[parent.name], there.version if there else None, excused))
    return found
