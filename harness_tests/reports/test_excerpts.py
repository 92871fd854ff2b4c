import pytest

from grader.reports import excerpts
from harness_tests.reports.samples import case, check

LINES = [f"line {number}" for number in range(1, 10)]


@pytest.mark.parametrize(("end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16"), ("\r", "utf-8-sig")])
def test_the_line_with_its_neighbours_from_the_projects_folder(tmp_path, end, encoding):
    team = case(tmp_path, {"tree/work/a.py": end.join(LINES).encode(encoding)}, project="work")
    found = excerpts.source(team, check("a", location="a.py:2"))
    assert (found.line, found.lines) == (2, {1: "line 1", 2: "line 2", 3: "line 3", 4: "line 4"})


@pytest.mark.parametrize("location", [None, "a.py", "a.py:0", "a.py:2", "b.py:1", "../outside:1", "link:1"])
def test_no_excerpt_of_what_the_team_does_not_have(tmp_path, location):
    team = case(tmp_path, {"tree/a.py": "one\n", "outside": "not theirs\n"})
    (tmp_path / "tree" / "link").symlink_to(tmp_path / "outside")
    assert excerpts.source(team, check("a", location=location)) is None


@pytest.mark.parametrize(
    ("id", "reproduced", "shown"),
    [
        ("metrics.match", True, "written"),
        ("metrics.match", False, "committed"),
        ("reproduce.matches-committed", True, "committed"),
        ("reproduce.identical", False, "written"),
    ],
)
def test_a_report_is_shown_as_the_check_read_it(tmp_path, id, reproduced, shown):
    team = case(tmp_path, {"tree/m.json": "committed", "runs/first/outputs/m.json": "written"}, reproduced)
    assert excerpts.source(team, check(id, location="m.json:1")).lines == {1: shown}


def test_a_long_log_keeps_its_start_and_its_end(tmp_path):
    log = b"\x1b[31mstart\x1b[0m\n" + b"noise\n" * 10_000 + b"x" * 10**6 + b"\n\0\xffKeyError: 'y'\n"
    text = excerpts.log(case(tmp_path, {"runs/build/log.txt": log}), check("a", log="build"))
    assert text.startswith("start\n")
    assert text.endswith("KeyError: 'y'")
    assert "[… 9,903 lines left out …]" in text
    assert len(text) < 2000
