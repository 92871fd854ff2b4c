"""What the action tells GitHub of a result."""

import base64
import json

from grader.reports import actions
from harness_tests.reports.samples import MARKUP, check, error, result


def decoded(shown):
    return json.loads(base64.b64decode(actions.for_classroom(shown), validate=True))


def test_annotations_are_on_the_line_from_the_top_of_the_repository():
    shown = result(
        check("a", "fail", location="src/a,b.py:21", message="50% wrong.\r\nTwice.", fix="Mend it."),
        check("b", "blocked", waits_for="a"),
        check("c", "partial", location="../.github/workflows/ci.yml"),
        check("d", "inconclusive", location="../../outside.py:1"),
        check("e"),
        project="work",
    )
    assert list(actions.annotations(shown)) == [
        "::error title=a%3A fail%2C 0/5,file=work/src/a%2Cb.py,line=21"
        "::50%25 wrong.%0ATwice.%0AMend it.%0AIt blocks 5 more points: b.",
        "::warning title=c%3A partial%2C 2.5/5,file=.github/workflows/ci.yml::What c saw.",
        "::notice title=d%3A unverified%2C 5/5::What d saw.",
    ]


def test_the_ten_annotations_shown_are_those_worth_most():
    commands = list(actions.annotations(result(*(check(f"c{n}", "fail", n) for n in range(1, 14)))))
    assert [command.split("::")[2] for command in commands] == [f"What c{n} saw." for n in range(13, 3, -1)]


def test_a_teams_text_starts_no_command():
    shown = result(check("a", "fail", message=MARKUP, fix=MARKUP, location=MARKUP))
    (command,) = actions.annotations(shown)
    for line in (command, *map(str, decoded(shown)["tests"][0].values())):
        assert line.isprintable()
        assert "##[" not in line


def test_the_reporters_sum_is_the_mark():
    shown = result(check("a"), check("b", "partial", location="b.py:3"), check("c", "fail"))
    payload = decoded(shown)
    assert (payload["version"], payload["status"], payload["max_score"]) == (1, "fail", 15)
    assert [(test["status"], test["score"]) for test in payload["tests"]] == [
        ("pass", 5),
        ("fail", 2.5),
        ("fail", 0),
    ]
    assert (payload["tests"][1]["filename"], payload["tests"][1]["line_no"]) == ("b.py", 3)
    assert decoded(result(check("a")))["status"] == "pass"


def test_an_error_gives_the_reporter_nothing_to_mark_out_of():
    payload = decoded(error())
    assert (payload["status"], payload["max_score"]) == ("error", 0)
    assert "did not answer" in payload["tests"][0]["message"]


def test_long_feedback_keeps_to_githubs_limits():
    shown = result(*(check(f"c{n}", "fail", message="🙂" * 20_000) for n in range(40)))
    text = actions.summary(shown)
    assert 900_000 < len(text.encode()) <= 2**20
    assert text.startswith("# team-a: 0 / 200")
    assert "The rest is in report.html" in text
    assert len(actions.for_classroom(shown)) < 2**17
