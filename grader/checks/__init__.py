"""The built-in checks, by id.

A check is `function(case, *, setting=default, ...) -> Finding`. Its keyword arguments are what a rubric may
set, and its docstring, with `{setting}` filled in, tells students what passes. It may raise `TeamFault`,
which fails it, or `Blocked`.
"""

from dataclasses import dataclass
from typing import Literal

Need = Literal["runs", "data", "reference", "history", "probe", "guard", "tests", "broken-tests"]


@dataclass(frozen=True)
class Builtin:
    function: str  # under grader.checks; imported only when a rubric lists it
    needs: tuple[Need, ...] = ()
    waits_for: tuple[str, ...] = ()  # blocked when one of these fails, unless the rubric says otherwise
    reads_reports: bool = False  # falls back on the committed reports; half at most after a failed run


def _numeric(function: str, *needs: Need, waits_for: tuple[str, ...] = ()) -> Builtin:
    return Builtin(function, ("runs", "data", *needs), ("predictions.genuine", *waits_for), True)


BUILTINS = {
    "environment.locked": Builtin("environment.locked"),
    "environment.python": Builtin("environment.python"),
    "environment.builds": Builtin("environment.builds"),
    "reproduce.runs": Builtin("reproduce.runs", ("runs",)),
    "reproduce.identical": Builtin("reproduce.identical", ("runs",)),
    "reproduce.matches-committed": Builtin("reproduce.matches_committed", ("runs",)),
    "data.hash": Builtin("data.hashed", ("data",)),
    "data.guarded": Builtin("probe.guarded", ("runs", "data", "guard")),
    "split.valid": Builtin("split.valid", ("runs", "data"), reads_reports=True),
    "metrics.match": _numeric("metrics.match"),
    "metrics.performance": _numeric("metrics.performance", "reference", waits_for=("leakage.none",)),
    "calibration.quality": _numeric("calibration.quality"),
    "calibration.table": _numeric("tables.bins"),
    "threshold.derived": _numeric("threshold.derived"),
    "threshold.report": _numeric("threshold.report"),
    "threshold.table": _numeric("tables.thresholds"),
    "leakage.none": Builtin("probe.no_leakage", ("runs", "data", "probe")),
    "predictions.genuine": Builtin("probe.genuine", ("runs", "data", "probe")),
    "tests.pass": Builtin("tests.passes", ("runs", "tests")),
    "tests.properties": Builtin("properties.covered"),
    "tests.can-fail": Builtin("tests.can_fail", ("runs", "data", "tests", "broken-tests"), ("tests.pass",)),
    "practice.seed": Builtin("code.seed"),
    "practice.modules": Builtin("code.modules"),
    "practice.ci": Builtin("workflow.ci"),
    "practice.review": Builtin("review.review", ("history",)),
    "practice.decisions": Builtin("writing.decisions"),
    "practice.ai-declared": Builtin("writing.ai_declared"),
}
