"""Reading a rubric file, with the line of every mistake, and keeping a copy of one."""

import re
from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from grader import digests, files
from grader import rubric as schema
from grader.checks import BUILTINS, lookup
from grader.errors import UsageError
from grader.formats.documents import Document, suggest
from grader.formats.spellings import NAMES
from grader.rubric import Criterion, Limits, Rubric
from grader.userfiles import read_user_yaml

BUNDLED = Path(__file__).parent / "rubrics"
_MODELS = (Rubric, Criterion, Limits, schema.Paths, schema.Data, schema.Costs, schema.Reference, schema.Late)
_KEYS = {"extends", *(key for model in _MODELS for key in model.model_fields)}


def load_rubric(name: str, *, submission: Path | None = None, without_reference: bool = False) -> Rubric:
    """Read a bundled rubric or a file. One found in a `submission` may not reach outside its sandbox."""
    document, values = _read(_find(name, Path()), submission, ())
    try:
        rubric = Rubric.model_validate(values)
    except ValidationError as error:
        raise UsageError(document.explain(error, _KEYS)) from None
    if submission:
        _require_harmless(rubric, document)
    mistakes = [
        f"{document.locate(keys)}: {'.'.join(keys)}: {text}"
        for keys, text in _mistakes(rubric, without_reference)
    ]
    if mistakes:
        raise UsageError("\n".join(mistakes))
    for check, criterion in rubric.checks.items():
        try:
            lookup.settings(check, criterion)
        except ValidationError as error:
            known = {*Criterion.model_fields, *lookup.defaults(check, criterion)}
            raise UsageError(document.explain(error, known, ("checks", check))) from None
        except UsageError as error:
            raise UsageError(f"{document.locate(('checks', check, 'function'))}: {error}") from None
    return rubric


def rubric_digest(rubric: Rubric) -> str:
    """Of all that bears on a mark, wherever the rubric's files lie."""
    values = _plain(rubric)
    if rubric.data and rubric.data.digest:
        values["data"].pop("file", None)
    _change_paths(values, lambda path: digests.content(Path(path)))
    return digests.digest(values)


def keep_rubric(rubric: Rubric, folder: Path) -> Path:
    """Copy a rubric and the files that it names into `folder`, where it loads on its own."""

    def copy(path: str) -> str:
        source = Path(path)
        name = f"files/{digests.content(source)[:16]}/{source.name}"
        for inner in files.Tree(source).paths if source.is_dir() else [""]:
            if not (folder / name / inner).exists():
                files.save(folder / name / inner, (source / inner).read_bytes())
        return name

    values = _plain(rubric)
    _change_paths(values, copy)
    kept = folder / f"{rubric_digest(rubric)[:16]}.yaml"
    files.save(kept, yaml.safe_dump(values, sort_keys=False, allow_unicode=True))
    return kept


def _plain(rubric: Rubric) -> dict[str, Any]:
    return rubric.model_dump(mode="json", exclude={"reference": {"solution"}}, exclude_none=True)


def _find(name: str, beside: Path) -> Path:
    bundled = sorted(path.parent.name for path in BUNDLED.glob("*/rubric.yaml"))
    if name in bundled:
        return BUNDLED / name / "rubric.yaml"
    for path in (beside / name, beside / name / "rubric.yaml"):
        if path.is_file():
            return path
    raise UsageError(f"There is no rubric {name}. Give a YAML file, or one of {', '.join(bundled)}.")


def _read(path: Path, submission: Path | None, above: tuple[Path, ...]) -> tuple[Document, dict[str, Any]]:
    """The file, and its values laid over those of the rubric that it extends."""

    def resolve(name: str | Path) -> str:
        found = (path.parent / name).resolve()
        roots = (submission.resolve(), BUNDLED.resolve()) if submission else ()
        if roots and not bundled and not any(map(found.is_relative_to, roots)):
            raise UsageError(f"{path.name} comes with the repository, and may not read {name} outside it.")
        return str(found)

    bundled = path.resolve().is_relative_to(BUNDLED.resolve())
    document = read_user_yaml(Path(resolve(path.name)), str(path))
    if not isinstance(document.value, dict):
        raise UsageError(f"{path}:1: A rubric is `key: value` lines. `grader init` writes one to edit.")
    values = _unshared(document.value)
    _change_paths(values, resolve)
    if (parent := values.pop("extends", None)) is None:
        return document, {"name": path.stem, **values}
    try:
        found = _find(str(parent), path.parent)
        if found.resolve() in above:
            raise UsageError("These rubrics extend each other. Remove one `extends`.")
        inherited = _read(found, submission, (*above, path.resolve()))[1]
    except UsageError as error:
        raise UsageError(f"{document.locate(['extends'])}: extends: {error}") from None
    if isinstance(inherited.get("checks"), dict) and isinstance(values.get("checks"), dict):
        for checks in (inherited["checks"], values["checks"]):
            checks.update(
                {key: {"points": n} for key, n in checks.items() if isinstance(n, int | float | str)}
            )
        for check in values["checks"].keys() - inherited["checks"].keys():
            if values["checks"][check] is None:
                hint = suggest(check, inherited["checks"])
                raise UsageError(f"{document.locate(['checks', check])}: {parent} has no {check}. {hint}")
    if _other_data(inherited.get("data"), values.get("data")):
        inherited = _merge(inherited, {"data": {"file": None, "url": None}, "reference": None})
    return document, _merge(inherited, values)


def _other_data(below: Any, above: Any) -> bool:
    """Whether a rubric pins other data than the one that it extends, whose copy and reference then go."""
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return False
    pin = "digest" if below.get("digest") else "file"
    return bool(above.get(pin, below.get(pin)) != below.get(pin))


def _unshared(value: Any) -> Any:
    """A copy in which what YAML aliases share is separate."""
    return {key: _unshared(item) for key, item in value.items()} if isinstance(value, dict) else value


def _merge(below: Any, above: Any) -> Any:
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    merged = below | {key: _merge(below.get(key), value) for key, value in above.items()}
    return {key: value for key, value in merged.items() if value is not None}


def _change_paths(values: dict[str, Any], change: Callable[[str], str]) -> None:
    checks = values.get("checks")
    criteria = checks.values() if isinstance(checks, dict) else []
    reference = values.get("reference")
    places = [(values.get("data"), "file"), (reference, "solution"), (reference, "predictions")]
    for holder, key in [*places, *((entry, key) for entry in criteria for key in ("pytest", "function"))]:
        if isinstance(holder, dict) and isinstance(value := holder.get(key), str) and "\0" not in value:
            path, colon, function = value.rpartition(":") if key == "function" else (value, "", "")
            holder[key] = change(path) + colon + function


def _require_harmless(rubric: Rubric, document: Document) -> None:
    raised = [key for key, value in rubric.limits if key != "seconds" and value > getattr(Limits(), key)]
    risks = [
        *(("checks", check, "function") for check, entry in rubric.checks.items() if entry.function),
        *([("data", "url")] if rubric.data and rubric.data.url else []),
        *([("allowed_hosts",)] if rubric.allowed_hosts else []),
        *(("limits", key) for key in raised),
    ]
    if risks:
        raise UsageError(
            f"{document.locate(risks[0])}: {'.'.join(risks[0])} acts outside the sandbox, and this rubric "
            "comes with the repository. If you trust it, name it with --rubric."
        )


def _mistakes(rubric: Rubric, without_reference: bool) -> Iterator[tuple[tuple[str, ...], str]]:
    """What the schema alone cannot see."""
    for name in rubric.spellings.keys() - set(NAMES):
        yield ("spellings", name), f"Nothing has this name. Use one of {', '.join(sorted(NAMES))}."
    if rubric.data and rubric.data.file and not rubric.data.file.is_file():
        yield ("data", "file"), f"There is no file {rubric.data.file}. Give its path from the rubric."
    if rubric.reference and not without_reference and not rubric.reference.predictions.is_file():
        yield ("reference", "predictions"), "There is no such file yet. `grader reference` writes it."
    if not rubric.max_points:
        yield ("checks",), "The points add up to 0. Give some check points."
    for check, criterion in rubric.checks.items():
        for text in _check_mistakes(check, criterion, rubric):
            yield ("checks", check), text
    try:
        TopologicalSorter({check: lookup.waits_for(check, rubric) for check in rubric.checks}).prepare()
    except CycleError as error:
        yield ("checks", error.args[1][0]), f"{' → '.join(error.args[1])} wait for each other. Drop one."


def _check_mistakes(check: str, criterion: Criterion, rubric: Rubric) -> Iterator[str]:
    kinds = sum(map(bool, (criterion.command, criterion.pytest, criterion.function, criterion.manual)))
    own = "A check of your own needs one of `command`, `pytest`, `function` and `manual`."
    if not kinds and check not in BUILTINS:
        yield f"No such check. {suggest(check, BUILTINS) or own}"
    elif kinds > 1:
        yield own
    elif kinds and check in BUILTINS:
        yield "This is the id of a built-in check. Give your own another."
    elif not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,60}", check):
        yield "An id is lower-case letters, digits, dots and dashes."
    for need, present in (("data", rubric.data), ("reference", rubric.reference)):
        if check in BUILTINS and need in BUILTINS[check].needs and not present:
            yield f"This check needs a `{need}` section. Add one, or remove the check."
    if criterion.pytest and not criterion.pytest.exists():
        yield f"There is no {criterion.pytest}. Give the tests' path from the rubric."
    elif criterion.pytest:
        if not (names := lookup.test_names(criterion.pytest)):
            yield f"{criterion.pytest.name} holds no test. Start each test function's name with test_."
        for test in criterion.tests.keys() - names:
            yield f"{criterion.pytest.name} has no test {test}. Use the name of the test's function."
    elif criterion.tests:
        yield "`tests` goes with `pytest`, the file or folder that holds them."
    if criterion.tests and abs(sum(criterion.tests.values()) - criterion.points) > 1e-9:
        yield "`points` is not the sum of `tests`. Leave it out."
    for other in set(criterion.waits_for or ()) - rubric.checks.keys() - BUILTINS.keys():
        yield f"It waits for {other}, which is no check. {suggest(other, rubric.checks)}"
