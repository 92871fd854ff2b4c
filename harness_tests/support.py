"""Small real repositories, and the real command."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def unavailable(reason, allowed=False):
    """Skip for want of an engine, a browser or a file. In CI that is a failure."""
    if os.environ.get("GRADER_REQUIRE_ALL") and not allowed:
        pytest.fail(reason)
    pytest.skip(reason)


def wait_until(condition, seconds=60):
    """The first true value of `condition`, which may fail to read a file until then."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        with suppress(OSError, ValueError):
            if value := condition():
                return value
        time.sleep(0.02)
    pytest.fail("it did not happen")


def write(folder, files):
    """Write `{path: text or bytes}` under `folder`; None removes a file."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def git(folder, *arguments, **variables):
    identity = ["-c", "user.name=Member A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    command = ["git", *identity, "-C", str(folder), *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, files, message="Change the project", **variables):
    """Commit `files`, making the repository if need be. Gives the folder."""
    write(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message, **variables)
    return folder


def grader(*arguments, cwd=None, **variables):
    """Run the command as a user does. It must never show a traceback."""
    command = [sys.executable, "-m", "grader", *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    assert "a bug in the grader" not in done.stdout + done.stderr, done.stdout + done.stderr
    return done


def results(out):
    """Each team's result.json in an output folder."""
    return {path.parent.name: json.loads(path.read_text()) for path in out.glob("teams/*/result.json")}


def checks(result):
    return {check["id"]: check for check in result["checks"]}


def lost(result):
    """The status of each check that did not pass."""
    assert result["status"] == "graded", result["error"]
    return {check["id"]: check["status"] for check in result["checks"] if check["status"] != "pass"}
