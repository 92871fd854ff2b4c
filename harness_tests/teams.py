"""Real team repositories, made by editing a reference solution.

    make_team(tmp_path / "team", edits={"config.yaml": [("seed: 42", "seed: 7")]}, rerun=True)
    make_team(tmp_path / "team", "credit-default", COHORT["class-weights"], data=uci_data, rerun=True)

Ask for `rerun` whenever an edit changes the numbers, or the team also loses `reproduce.matches-committed`.
"""

from examples.make_cohort import COHORT, make_team

__all__ = ["COHORT", "make_team"]
