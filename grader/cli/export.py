"""`grader export`."""

import math
from pathlib import Path

import click

from grader import files
from grader.cli import options
from grader.digests import digest
from grader.errors import UsageError
from grader.outfolder import OutFolder
from grader.overrides import read_overrides
from grader.overview import Overview, summarise
from grader.pipeline import read_result
from grader.reports import gradebooks
from grader.submissions import roster

NAMES = {
    "csv": "marks.csv",
    "xlsx": "marks.xlsx",
    "moodle": "moodle.csv",
    "moodle-worksheet": "moodle-worksheet.csv",
    "canvas": "canvas.csv",
    "feedback": "feedback",
}


@click.command()
@click.argument("out_path", metavar="DIR", type=options.FOLDER)
@click.option("--format", "kind", type=click.Choice(list(NAMES)), default="csv", show_default=True)
@click.option("--scale", type=float, help="The top mark, such as 20. By default the rubric's, or the file's.")
@click.option("--from", "given", type=options.FILE, help="The Moodle worksheet or Canvas export to fill in.")
@click.option("--column", help="The Canvas assignment's title, if the export has several.")
@click.option(
    "--to", type=click.Path(path_type=Path), help="A new file or folder. By default, in DIR/export."
)
def command(
    out_path: Path, kind: str, scale: float | None, given: Path | None, column: str | None, to: Path | None
) -> None:
    """Write a gradebook with a mark for each student, or a folder with a report for each team."""
    out = OutFolder(out_path)
    if scale is not None and not 0 < scale < math.inf:
        raise UsageError("--scale is the top mark, such as 20.")
    if (given is None) == (kind in ("moodle-worksheet", "canvas")):
        raise UsageError(
            "--from goes with --format moodle-worksheet or canvas: the file that you downloaded."
        )
    target = to or out.path / "export" / NAMES[kind]
    if target.exists() and (to or (given and given.samefile(target))):
        raise UsageError(f"{target} exists, and an export overwrites no file of yours. Give --to a new name.")
    overview = _overview(out)
    if kind not in ("csv", "xlsx", "feedback") and not overview.students:
        raise UsageError(f"There is no roster. First run: grader grade --out {out_path} --roster FILE")

    if kind == "feedback":
        _feedback(out, overview, target)
    else:
        if given and kind == "canvas":
            sheet = gradebooks.canvas(overview, scale, given, column)
        elif given:
            sheet = gradebooks.moodle_worksheet(overview, scale, given)
        else:
            write = gradebooks.moodle if kind == "moodle" else gradebooks.by_student
            sheet = write(overview, scale or overview.max_points)
        files.save(target, sheet.xlsx() if kind == "xlsx" else sheet.csv().encode("utf-8-sig"))
        for warning in sheet.warnings:
            options.say(warning)
    for item in overview.attention:
        if item.kind in ("not graded", "provisional", "override", "roster"):
            options.say(f"{item.kind.capitalize()}: {f'{item.team}: ' if item.team else ''}{item.text}")
    click.echo(f"Wrote {target}")


def _overview(out: OutFolder) -> Overview:
    state, rubric = out.graded()
    teams = out.teams()
    placed = roster.place(state.roster, teams)
    decisions = read_overrides(out.overrides, rubric, roster.members(placed, teams), state.deadline)
    results = [result for team in teams if (result := read_result(out.team(team)))]
    if state.finished_with != digest(decisions) or len(results) != len(teams):
        why = (
            "overrides.yaml has changed since the last run"
            if state.finished_with
            else "The last run is unfinished"
        )
        again = "grader grade --out" if state.finished_with else "the same command again, with --out"
        raise UsageError(f"{why}, so the marks are out of date. First run {again} {out.path}")
    return summarise(rubric, results, placed, decisions)


def _feedback(out: OutFolder, overview: Overview, target: Path) -> None:
    for result in overview.results:
        file = target / f"{result.team}.html"
        if result.status == "graded":
            files.save(file, (out.team(result.team) / "report.html").read_bytes())
        else:
            file.unlink(missing_ok=True)
