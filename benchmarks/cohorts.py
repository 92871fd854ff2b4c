"""The teams that the benchmark grades."""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from uv import find_uv_bin

from benchmarks.baselines import run
from examples.make_cohort import ROOT, make_team
from grader.files import sha256

SOLUTION = ROOT / "reference_solutions" / "portfolio"
DATA = ROOT / "grader" / "rubrics" / "portfolio" / "data.csv"
EXTRAS = ("tqdm", "tabulate", "toolz", "attrs", "humanize", "termcolor")
EVERY_EXTRA = 2 ** len(EXTRAS) - 1
# Goes on computing until the run has used this much processor time.
BUSY = """
import time

while __name__ == "__main__" and time.process_time() < {}:
    sum(range(9999))
"""
SPLIT_HASH = """
import sys, pandas, src.data as data
print(data.split_hash(data.split(pandas.read_csv(sys.argv[1], index_col=0), 42)))
"""


def extra_pins(work: Path) -> list[str]:
    (work / "extras.in").write_text("\n".join(EXTRAS))
    options = ("--generate-hashes", "--no-deps", "--no-header", "--no-annotate")
    return re.split(r"\n(?=\w)", run(find_uv_bin(), "pip", "compile", *options, work / "extras.in").strip())


def different_locks(folder: Path, numbers, pins: list[str], seconds: float = 1) -> list[Path]:
    """The `portfolio` solution, each team with the small packages that the bits of its number choose."""
    lock, train = ((SOLUTION / name).read_text() for name in ("requirements.txt", "src/train.py"))
    teams = []
    for number in numbers:
        chosen = "".join(f"{pin}\n" for bit, pin in enumerate(pins) if number >> bit & 1)
        edits = {"requirements.txt": lock + chosen, "src/train.py": train + BUSY.format(seconds)}
        teams.append(make_team(folder / f"team-{number:02}", edits=edits, data=DATA))
    return teams


def course_teams(folder: Path, count: int, data: Path) -> list[Path]:
    """The `credit-default` solution, each team with a tree of its own."""
    return [
        make_team(folder / f"team-{number:02}", "credit-default", {"TEAM.md": f"Team {number}\n"}, data)
        for number in range(count)
    ]


def large_course(folder: Path, rows: int) -> Path:
    """The portfolio, resampled to `rows` rows with a rubric of its own, and two teams. Gives the rubric."""
    folder.mkdir(parents=True)
    data, reference = pd.read_csv(DATA), pd.read_csv(DATA.with_name("reference.csv"))
    drawn = data.merge(reference, on="id").sample(rows, replace=True, random_state=0)
    drawn["id"] = np.arange(1, rows + 1)
    drawn["income"] += np.random.default_rng(0).integers(0, 1000, rows)
    drawn[data.columns].to_csv(folder / "data.csv", index=False)
    drawn[["id", "probability"]].to_csv(folder / "reference.csv", index=False)
    (folder / "rubric.yaml").write_text(
        "extends: portfolio\ndata: {file: data.csv, digest: null}\nreference: {predictions: reference.csv}\n"
    )
    config = (SOLUTION / "config.yaml").read_text().replace(sha256(DATA), sha256(folder / "data.csv"))
    split = run(sys.executable, "-B", "-c", SPLIT_HASH, folder / "data.csv", cwd=SOLUTION).strip()
    edits = {"config.yaml": re.sub(r"split_sha256: \w+", f"split_sha256: {split}", config)}
    for team in ("a", "b"):
        make_team(folder / "teams" / team, edits=edits, data=folder / "data.csv", rerun=True)
    return folder / "rubric.yaml"
