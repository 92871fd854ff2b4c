"""Recognising class weights that were never corrected, and finding the line that sets them."""

import ast
import re
from contextlib import suppress
from pathlib import PurePosixPath

from grader.checks.case import Case
from grader.errors import Problem, TeamFault
from grader.files import MIB
from grader.scoring.calibration import miscalibration, odds_factor, without_weight
from grader.scoring.ranking import Ranking

_SETTING = re.compile(r"class_weights?|pos_weight|is_unbalance|sample_weight")
_RESAMPLER = re.compile(r"SMOTE|ADASYN|Random(Over|Under)Sampler|Balanced\w{1,20}Classifier")
_LEAST_FACTOR = 1.5
_MOST_LEFT = 0.33  # of the miscalibration, after the correction


def uncorrected(case: Case, ranking: Ranking) -> Problem | None:
    """Offered only where dividing the odds by one factor removes most of the miscalibration."""
    factor = odds_factor(ranking)
    if factor < _LEAST_FACTOR or ranking.auc < 0.5:
        return None
    before = miscalibration(ranking)
    after = miscalibration(Ranking(ranking.labels, without_weight(ranking.probabilities, factor)))
    if after >= _MOST_LEFT * before:
        return None
    balanced = ranking.good / ranking.defaults
    message = (
        f"The mean probability is {ranking.probabilities.mean():.1%} where {ranking.default_rate:.1%} "
        f"default: the odds are about {factor:,.1f} times too high, as after class weights or resampling "
        f"that were not undone (balanced weights give {balanced:,.1f} here). Dividing the odds by that "
        f"factor removes {1 - after / before:.0%} of the miscalibration."
    )
    fix = (
        "Drop the weights; or undo the weight w on defaults with p = q / (w − (w − 1) q), recalibrate on "
        "the validation fold, and only then apply the threshold."
    )
    return Problem("uncorrected-class-weights", message, fix, _line(case) or case.rubric.paths.predictions)


def _line(case: Case) -> str | None:
    for path in case.tree.paths:
        parts = PurePosixPath(path).parts
        if not path.endswith(".py") or any(part.startswith((".", "test", "site-packages")) for part in parts):
            continue
        with suppress(TeamFault, SyntaxError, ValueError, RecursionError, MemoryError):
            text = case.tree.text(path, MIB)
            if _SETTING.search(text) or _RESAMPLER.search(text):
                lines = [line for node in ast.walk(ast.parse(text)) for line in _weighting(node)]
                if lines:
                    return f"{path}:{min(lines)}"
    return None


def _weighting(node: ast.AST) -> list[int]:
    """The lines where this node sets weights or resamples."""
    if isinstance(node, ast.Call) and _RESAMPLER.match(
        getattr(node.func, "id", getattr(node.func, "attr", ""))
    ):
        return [node.lineno]
    settings: list[tuple[object, ast.expr]] = []
    if isinstance(node, ast.keyword):
        settings = [(node.arg, node.value)]
    elif isinstance(node, ast.Dict):
        settings = [
            (getattr(key, "value", None), value) for key, value in zip(node.keys, node.values, strict=True)
        ]
    return [
        value.lineno
        for name, value in settings
        if isinstance(name, str)
        and _SETTING.search(name)
        and not (isinstance(value, ast.Constant) and (not value.value or repr(value.value) in ("1", "1.0")))
    ]
