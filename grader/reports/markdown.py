"""A result in brief, as Markdown: feedback.md, and the summary on GitHub."""

import re
from collections.abc import Iterator

from grader.reports import wording
from grader.result import CheckResult, Result

# Only what would be read as markup, since the file is also read as plain text.
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_BLOCK_START = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-+=])")


def escape(text: str) -> str:
    """`text` as one line that Markdown shows as it stands, code between backticks apart."""
    pieces = wording.spans(wording.one_line(text))
    line = "".join(f"`{piece}`" if code else _MARKUP.sub(r"\\\g<0>", piece) for piece, code in pieces)
    return _BLOCK_START.sub(r"\1\\\2", line)


def feedback(result: Result) -> str:
    return "\n\n".join(_blocks(result)) + "\n"


def _blocks(result: Result) -> Iterator[str]:
    yield f"# {escape(result.team)}: {wording.mark(result)}"
    commit = f", commit {result.commit[:10]}" if result.commit else ""
    yield escape(f"Rubric {result.produced_by.rubric}{commit}.")
    if remarks := [*wording.remarks(result), *result.notes]:
        yield "\n".join(f"- {escape(remark)}" for remark in remarks)
    if result.comment:
        yield "## From the lecturer"
        yield from (escape(line) for line in result.comment.splitlines() if line.strip())
    if priorities := wording.priorities(result):
        yield "## Fix first"
        for rank, priority in enumerate(priorities, 1):
            yield from _finding(f"{rank}. ", priority.check, priority.blocks)
    if unverified := [check for check in result.checks if check.unverified]:
        yield "## Not verified"
        for check in unverified:
            yield from _finding("", check)
    if result.checks:
        yield "## All checks"
        yield "\n".join(_row(check) for check in result.checks)


def _finding(rank: str, check: CheckResult, blocks: str = "") -> Iterator[str]:
    yield f"### {rank}{escape(check.id)}: {wording.verdict(check)}, {wording.score(check)}"
    yield escape(check.message)
    labelled = (("Where", check.location), ("Fix", check.fix))
    lines = [f"- **{label}:** {escape(text)}" for label, text in labelled if text]
    lines += [f"- {escape(text)}" for text in (*check.notes, blocks, wording.overridden(check)) if text]
    if lines:
        yield "\n".join(lines)


def _row(check: CheckResult) -> str:
    row = f"- {escape(check.id)}: {wording.verdict(check)}, {wording.score(check)}"
    return f"{row}. {escape(wording.overridden(check))}" if check.override else row
