"""A lecturer's own check. The first paragraph of its docstring tells students what passes."""

from grader.checks.case import Case
from grader.result import Finding


def model_card(case: Case, *, headings: tuple[str, ...] = ("Limits",)) -> Finding:
    """MODEL_CARD.md has a section for each subject that the course asks for."""
    lines = case.tree.text("MODEL_CARD.md").lower().splitlines()  # a missing file fails the check
    found = {line.strip("# ") for line in lines if line.startswith("#")}
    if missing := [heading for heading in headings if heading.lower() not in found]:
        return Finding(
            status="fail",
            message=f"MODEL_CARD.md has no section named {' or '.join(missing)}.",
            fix=f"Add a line `## {missing[0]}`, and a few sentences under it.",
            cause="section-missing",
            location="MODEL_CARD.md",
        )
    return Finding(status="pass", message="MODEL_CARD.md has every section.")
