"""The Python and the system that packages are chosen for, which need not be the grader's own."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from packaging import tags
from packaging.markers import Marker
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from grader.sandboxes.base import Platform

# Wheels for glibc 2.28, which every sandbox has, come first. One for up to 2.34 is better than none.
_GLIBC = (*range(28, 4, -1), *range(29, 35))
_OLD_NAMES = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_SYSTEMS = {"linux": ("linux", "Linux"), "macos": ("darwin", "Darwin"), "windows": ("win32", "Windows")}


@dataclass(frozen=True)
class Target:
    python: Version
    platform: Platform

    @property
    def minor(self) -> str:
        return f"{self.python.major}.{self.python.minor}"

    @property
    def machine(self) -> str:
        """As `platform.machine()` gives it. On Windows the interpreter is always an x86-64 one."""
        if self.platform.system == "windows":
            return "AMD64"
        return "arm64" if self.platform == Platform("macos", "aarch64") else self.platform.architecture

    @property
    def triple(self) -> str:
        """As uv's `--python-platform` takes it."""
        if self.platform.system == "windows":
            return "x86_64-pc-windows-msvc"
        system = "apple-darwin" if self.platform.system == "macos" else f"manylinux_2_{max(_GLIBC)}"
        return f"{self.platform.architecture}-{system}"

    @cached_property
    def platforms(self) -> list[str]:
        if self.platform.system == "windows":
            return ["win_amd64"]
        if self.platform.system == "macos":  # only under `none`, so the host's release is the right one
            return list(tags.mac_platforms(arch=self.machine))
        names = ((f"manylinux_2_{minor}", _OLD_NAMES.get(minor)) for minor in _GLIBC)
        return [f"{name}_{self.machine}" for name in chain.from_iterable(names) if name]

    @cached_property
    def ranks(self) -> dict[tags.Tag, int]:
        """Each wheel tag that can be installed; the lowest rank is the best."""
        version, name = self.python.release[:2], f"cp{self.python.major}{self.python.minor}"
        native = tags.cpython_tags(version, [name], self.platforms)
        portable = tags.compatible_tags(version, name, self.platforms)
        return {tag: rank for rank, tag in enumerate(chain(native, portable))}

    @cached_property
    def markers(self) -> dict[str, str]:
        sys_platform, system = _SYSTEMS[self.platform.system]
        return {
            "implementation_name": "cpython",
            "implementation_version": str(self.python),
            "os_name": "nt" if system == "Windows" else "posix",
            "platform_machine": self.machine,
            "platform_python_implementation": "CPython",
            "platform_release": "0",
            "platform_system": system,
            "platform_version": "0",
            "python_full_version": str(self.python),
            "python_version": self.minor,
            "sys_platform": sys_platform,
        }

    def wants(self, marker: Marker | str | None, extras: frozenset[str] = frozenset()) -> bool:
        """Whether a line with this marker applies here. Raises ValueError for a marker that is not one."""
        if not marker:
            return True
        marker = marker if isinstance(marker, Marker) else Marker(marker)
        return any(marker.evaluate(self.markers | {"extra": extra}) for extra in extras or [""])

    def suits(self, requires_python: str | None) -> bool:
        try:
            return SpecifierSet(requires_python or "").contains(self.python)
        except InvalidSpecifier:  # installers ignore it too
            return True

    def elsewhere(self) -> list["Target"]:
        """The same Python on the machines where teams make their locks."""
        usual = (Platform("linux", "x86_64"), Platform("macos", "aarch64"), Platform("windows", "x86_64"))
        return [Target(self.python, platform) for platform in usual]
