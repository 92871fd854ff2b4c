"""The course project on the UCI data, graded in each real sandbox."""

import pytest

from harness_tests.support import checks, grader, lost, results
from harness_tests.teams import COHORT, make_team

UNPROBED = dict.fromkeys(("reproduce.matches-committed", "leakage.none", "predictions.genuine"), "blocked")
# Each team's mark, and what it loses. Both sandboxes are held to them, so they give the same marks.
EXPECTED = {
    "good": (100, {}),
    "loose-seed": (79, {"reproduce.identical": "fail", **UNPROBED}),
    "inflated-auc": (92, {"metrics.match": "fail"}),
    "class-weights": (86, {"calibration.quality": "fail", "metrics.performance": "fail"}),
    "threshold-half": (92, {"threshold.derived": "fail"}),
}


@pytest.fixture(scope="session")
def teams(uci_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("teams")
    for name in EXPECTED:
        make_team(folder / name, "credit-default", COHORT[name], uci_data, rerun=True)
    return folder


def test_each_classic_mistake_loses_its_own_check(teams, real_sandbox, tmp_path):
    options = ("--rubric", "credit-default", "--sandbox", real_sandbox.name, "--out", tmp_path)
    done = grader("grade", teams, *options)
    assert done.returncode == 0, done.stderr
    graded = results(tmp_path)
    assert {team: (result["points"], lost(result)) for team, result in graded.items()} == EXPECTED
    assert {result["produced_by"]["sandbox"] for result in graded.values()} == {real_sandbox.name}
    for team, check, cause, words in [
        ("loose-seed", "reproduce.identical", "unseeded-randomness", ".sample("),
        ("class-weights", "calibration.quality", "uncorrected-class-weights", "class_weight"),
    ]:
        finding = checks(graded[team])[check]
        path, line = finding["location"].split(":")
        assert finding["cause"] == cause
        assert words in (teams / team / path).read_text().splitlines()[int(line) - 1]
