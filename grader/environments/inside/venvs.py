"""A thin venv: an interpreter, the environment's console scripts, and no packages of its own."""

import os
import shlex
import shutil
from contextlib import suppress

_ACTIVATE = """\
VIRTUAL_ENV={venv}
PATH="$VIRTUAL_ENV/{programs}:$PATH"
export VIRTUAL_ENV PATH
deactivate() {{ unset VIRTUAL_ENV; }}
"""


def make(folder: str, seen_at: str, python: str, version: str, environment: str, scripts: str) -> None:
    """Make or complete the venv `folder`, with a copy of each file in the folder `scripts`.

    `seen_at`, `python` and `environment` are paths as a job sees them.
    """
    windows = python.endswith(".exe")
    minor = ".".join(version.split(".")[:2])
    programs, packages = ("Scripts", "Lib") if windows else ("bin", f"lib/python{minor}")
    home = os.path.dirname(python)
    texts = {
        "pyvenv.cfg": f"home = {home}\ninclude-system-site-packages = false\nversion = {version}\n",
        ".gitignore": "*\n",
        f"{packages}/site-packages/_grader.pth": f"import _grader.startup as s; s.start({environment!a})\n",
        f"{programs}/activate": _ACTIVATE.format(venv=shlex.quote(seen_at), programs=programs),
    }
    for name, text in texts.items():
        write(os.path.join(folder, name), text)
    into = os.path.join(folder, programs)
    for name in ["python.exe", "python3.exe"] if windows else ["python", "python3", f"python{minor}"]:
        _interpreter(python, _cleared(os.path.join(into, name)))
    for entry in os.scandir(scripts) if not os.path.samefile(scripts, into) else ():
        path = os.path.join(into, entry.name)
        if not os.path.lexists(path):
            try:
                os.symlink(f"{environment}/bin/{entry.name}", path)
            except OSError:  # Windows keeps links for administrators
                shutil.copy(entry.path, path)


def write(path: str, text: str) -> None:
    """Write an executable file anew: what was there may be a hard link into the store."""
    with open(_cleared(path), "w", encoding="utf-8", newline="\n") as file:
        file.write(text)
    os.chmod(path, 0o755)


def _cleared(path: str) -> str:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with suppress(FileNotFoundError, PermissionError):  # on Windows, the interpreter that is running
        os.unlink(path)
    return path


def _interpreter(python: str, path: str) -> None:
    if python.endswith(".exe"):
        folder = os.path.join(os.path.dirname(python), "Lib", "venv", "scripts", "nt")
        launchers = (os.path.join(folder, name) for name in ("venvlauncher.exe", "python.exe"))
        if not os.path.exists(path):
            shutil.copy(next(filter(os.path.exists, launchers), python), path)
        return
    try:
        os.symlink(python, path)
    except OSError:  # a Linux sandbox on a Windows host
        write(path, f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n')
