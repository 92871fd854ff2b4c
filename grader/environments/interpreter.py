"""Interpreters from conda-forge, byte-compiled and with the start-up hook in them."""

import hashlib
import json
import os
import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from grader import cache, conda, files
from grader.environments.target import Target
from grader.errors import GraderError
from grader.rubric import Limits
from grader.sandboxes.base import Job, Platform, Sandbox

MOUNT = "python"
_INSIDE = Path(__file__).with_name("inside")
_OPENMP = {"linux": ["libgomp", "libstdcxx"], "macos": ["llvm-openmp"], "windows": []}
_NEVER_IMPORTED = r"[/\\](tests?|idlelib|turtledemo|lib2to3|benchmarks)[/\\]"
_DAY = 86_400


@dataclass(frozen=True)
class Interpreter:
    folder: Path
    target: Target
    sandbox: Sandbox

    @property
    def program(self) -> str:
        """The executable, as a job sees it."""
        root = self.sandbox.path(MOUNT, self.folder)
        return f"{root}/python.exe" if self.target.platform.system == "windows" else f"{root}/bin/python"

    def compile(self, folder: Path) -> None:
        """Write bytecode that is valid whatever a file's date or path. No code in `folder` is run."""
        workers = min(os.cpu_count() or 1, 8)
        options = ("-qq", "-f", f"-j{workers}", "--invalidation-mode=unchecked-hash", "-x", _NEVER_IMPORTED)
        with cache.scratch() as scratch:
            job = Job(
                command=(self.program, "-I", "-S", "-B", "-W", "ignore", "-m", "compileall", *options, "."),
                tree=folder,
                log=scratch / "log",
                limits=Limits(seconds=1800, disk_mib=32_768, files=1_000_000),
                mounts={MOUNT: self.folder},
            )
            outcome = self.sandbox.run(job)
            # Status 1 with nothing printed only means that some file, such as a template, is not Python.
            said = job.log.read_text("utf-8", "replace").strip() if outcome.exit_code else ""
        if outcome.ending != "exited" or outcome.exit_code not in (0, 1) or said:
            raise GraderError(f"Python could not compile packages ({outcome.ending}): {said[-300:]}")


def obtain(minor: str, patches: list[int], sandbox: Sandbox) -> Interpreter:
    """Python `minor`: the newest of `patches`, or else the nearest release to them. With none, any."""
    platform = sandbox.platform
    spec = f"python {minor}.*"
    if patches and (patches[-1] < 39 or _version(_prefix(spec, minor, sandbox)).micro < patches[0]):
        known = [
            each.micro
            for each in _releases(platform, f"{minor}.{patches[0]}")
            if each.minor == Version(minor).minor
        ]
        nearest = min(known, key=lambda micro: (min(abs(micro - patch) for patch in patches), -micro))
        spec = f"python =={minor}.{nearest}"
    folder = _prefix(spec, minor, sandbox)
    return Interpreter(folder, Target(_version(folder), platform), sandbox)


def _prefix(spec: str, minor: str, sandbox: Sandbox) -> Path:
    platform = sandbox.platform
    modules = {f"_grader/{file.name}": file.read_bytes() for file in sorted(_INSIDE.glob("*.py"))}
    modules["sitecustomize.py"] = b"import _grader.startup\n\n_grader.startup.start()\n"

    def finish(folder: Path) -> None:
        library = folder / ("Lib" if platform.system == "windows" else f"lib/python{minor}")
        for name, content in modules.items():
            files.save(library / name, content)
        # The interpreter keeps no package of its own, which could stand in for a locked one.
        files.remove(library / "site-packages")
        (library / "site-packages").mkdir()
        with zipfile.ZipFile(max(library.glob("ensurepip/_bundled/pip-*.whl"))) as pip:
            pip.extractall(library / "_grader" / "pip")
        Interpreter(folder, Target(Version(minor), platform), sandbox).compile(library)

    specs = [spec, f"python_abi {minor}.* *_cp{minor.replace('.', '')}", *_OPENMP[platform.system]]
    variant = hashlib.sha256(b"".join(modules.values())).hexdigest()
    return conda.prefix(specs, platform, lambda folder: sandbox.path(MOUNT, folder), finish, variant)


def _version(folder: Path) -> Version:
    return Version(next(folder.glob("conda-meta/python-3*.json")).name.split("-")[1])


def _releases(platform: Platform, sought: str) -> list[Version]:
    """The final releases on conda-forge. It is asked again only for one that it lacked, and once a day."""
    file = cache.folder("resolved") / f"python-{platform.system}-{platform.architecture}.json"
    known = None
    with suppress(OSError, ValueError, TypeError):
        kept = [Version(text) for text in json.loads(file.read_bytes())]
        known = kept if Version(sought) in kept or time.time() - file.stat().st_mtime < _DAY else None
    if not known:
        texts = [text for text in conda.versions("python", platform) if text.replace(".", "").isdigit()]
        files.save(file, json.dumps(texts))
        known = [Version(text) for text in texts]
    return [release for release in known if release.major == 3]
