"""The numbers that a team reports, wherever in its file they are."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from grader.errors import TeamFault
from grader.files import Tree
from grader.formats import numbers
from grader.formats.documents import Document, Keys, read_document
from grader.formats.numbers import Reported as Reported
from grader.formats.spellings import FOLDS, METRICS, Spellings, normalise, surest, words
from grader.rubric import Rubric

AMOUNTS = ("tp", "fp", "fn", "tn", "flagged", "n", "cost", "log_loss")  # the others are rates
# A section named with these words alone only groups numbers. Any other may be a subgroup or another model.
_GROUPING = {
    *("metrics", "metric", "results", "result", "scores", "summary", "report", "evaluation", "performance"),
    *("overall", "by", "per", "on", "split", "splits", "folds", "set", "model", "models", "candidates"),
    *("best", "selected", "chosen", "final", "at", "threshold", "cutoff", "decision", "operating", "point"),
    *("confusion", "matrix", "cm", "counts", "rates", "ranking", "discrimination", "calibration"),
    *("classification", "business", "value", "calibrated", "optimal"),
}
_SECOND_BEST = {"optimal", "best", "calibrated"}  # may stand beside the numbers that count
_NEVER = {
    *("cv", "cross", "oof", "baseline", "baselines", "dummy", "constant", "reference", "subgroup"),
    *("subgroups", "group", "groups", "segment", "segments", "slices", "fairness", "bootstrap", "ci", "std"),
}


@dataclass(frozen=True)
class Metrics:
    threshold: Reported | None
    folds: dict[str, dict[str, Reported]]  # "validation" and "test", then the canonical name
    notes: tuple[str, ...] = ()

    @property
    def step(self) -> float:
        """The finest digit among the rates. JSON drops final zeros, so 0.02 may be 0.0200."""
        rates = (n.step for fold in self.folds.values() for name, n in fold.items() if name not in AMOUNTS)
        return min(rates, default=1.0)


@dataclass(frozen=True)
class _Entry:
    keys: Keys
    name: str
    rank: int
    fold: str | None
    owner: tuple[str, ...]  # the sections above it that are not known to be the graded model's
    percent: bool


def read_metrics(tree: Tree, rubric: Rubric, path: str | None = None) -> Metrics:
    path = path or rubric.paths.metrics
    document = read_document(tree.text(path), path)
    if not isinstance(document.value, dict | list):
        fix = 'Write an object such as {"threshold": 0.12, "test": {"auc": 0.72}}.'
        raise TeamFault("unreadable-json", f"{path} holds no keys and values.", fix, f"{path}:1")
    entries, notes = _of_graded_model(list(_entries(document, Spellings(rubric.spellings))), document)
    found: dict[tuple[str | None, str], list[tuple[int, Reported]]] = defaultdict(list)
    for entry in entries:
        text, key = document.typed[entry.keys], ".".join(map(str, entry.keys))
        amount = entry.name in AMOUNTS
        number = (
            numbers.parse(text, entry.name == "log_loss") if amount else numbers.fraction(text, entry.percent)
        )
        if number is None:
            notes.append(f"{document.locate(entry.keys)}: {key} is {text[:40] or 'empty'}, not a number.")
        elif not (amount and (entry.percent or "%" in text)):
            fold = None if entry.name == "threshold" else entry.fold
            rank = entry.rank + 100 * (entry.name == "threshold" and entry.fold == "validation")
            found[fold, entry.name].append((rank, Reported.of(number, key, document.locate(entry.keys))))
    chosen = {place: _agreed(surest(ranked)) for place, ranked in found.items()}
    threshold = chosen.pop((None, "threshold"), None)
    folds: dict[str, dict[str, Reported]] = {"validation": {}, "test": {}}
    for (fold, name), value in chosen.items():
        copy = chosen.get(("validation", name))
        if fold:
            folds[fold].setdefault(name, value)
        elif name not in ("n", "default_rate") and not (
            copy and copy.agrees(value) and ("test", name) in chosen
        ):
            # With no fold, the size and the default rate are as often those of the whole data.
            folds["test"][name] = _agreed([chosen.get(("test", name), value), value])
    return Metrics(threshold, folds, tuple(notes))


def _agreed(candidates: list[Reported]) -> Reported:
    finest = min(candidates, key=lambda candidate: candidate.step)
    for other in candidates:
        if not finest.agrees(other):
            message = (
                f"{finest.key} is {finest.value:g} but {other.key} is {other.value:g}: which one counts?"
            )
            fix = "Keep one, or give the other a name that says what it is, such as baseline_auc."
            raise TeamFault("ambiguous-key", message, fix, other.location)
    return finest


def _entries(document: Document, spellings: Spellings) -> Iterator[_Entry]:
    """Each value whose key names a metric or the threshold."""
    tags: dict[Keys, list[str]] = defaultdict(list)  # what `"split": "test"` says of the keys beside it
    selected: list[tuple[int, str]] = []
    for keys, text in document.typed.items():
        last = normalise(str(keys[-1]))
        listed = len(keys) > 1 and isinstance(keys[-2], int)
        if (last in spellings.of("split") and spellings.meaning(text, FOLDS)) or (
            listed and last in ("name", "model", "modelname")
        ):
            tags[keys[:-1]].append(text)
        elif not listed and len(keys) <= 2:
            whole = normalise("".join(map(str, keys)))
            for spelling in {last, whole} & spellings.of("selected_model").keys():
                selected.append((spellings.of("selected_model")[spelling] + len(keys), normalise(text)))
    model = next(iter(surest(selected)), None)

    @cache
    def split(key: str) -> tuple[str | None, list[str]]:
        """The fold that a key names, and its other words."""
        parts = words(key)
        for word in parts[:1] + parts[-1:]:
            if fold := spellings.meaning(word, FOLDS):
                return fold, [part for part in parts if part not in (word, "on", "set")]
        return None, parts

    for keys in document.typed:
        sections = list(tags.get((), ()))
        for depth, key in enumerate(keys, 1):
            tag = tags.get(keys[:depth], [])
            sections += [key, *tag] if isinstance(key, str) else tag or [f"#{key}"]
        fold = next((fold for section in reversed(sections) if (fold := split(section)[0])), None)
        named = [section for section in sections if split(section)[1] and normalise(section) != model]
        while len(named) > 1 and normalise(named[-1]) in ("value", "total", "selected", "chosen", "used"):
            named.pop()
        if fold == "train" or not named or isinstance(keys[-1], int):
            continue
        leaf = split(named.pop())[1]
        percent = leaf[-1] in ("pct", "percent", "percentage")
        spelling = "".join(leaf[:-1] if percent else leaf)
        for name in (*METRICS, "threshold"):
            if spelling in spellings.of(name):
                owner = tuple(section for section in named if not _GROUPING.issuperset(split(section)[1]))
                aside = any(_SECOND_BEST.intersection(split(section)[1]) for section in named)
                yield _Entry(keys, name, spellings.of(name)[spelling] + 10 * aside, fold, owner, percent)
                break


def _of_graded_model(entries: list[_Entry], document: Document) -> tuple[list[_Entry], list[str]]:
    """Leave out other models and subgroups. Where the file names no model, it must hold only one."""
    scored = [entry for entry in entries if entry.name in ("auc", "brier")]
    models = list(dict.fromkeys(e.owner for e in scored if not _NEVER.intersection(words(" ".join(e.owner)))))
    models = [owner for owner in models if not any(words(section)[0] == "by" for section in owner)]
    if () in models or not models:
        return [entry for entry in entries if not entry.owner], []
    names = [".".join(owner) for owner in models]
    if len(models) > 1:
        message = f"{document.name} has numbers for {', '.join(names[:5])}, and does not say which to grade."
        fix = f'Add "selected_model": "{models[0][-1]}", or whichever made the predictions.'
        raise TeamFault("ambiguous-model", message, fix, document.locate(scored[0].keys))
    note = f"The numbers under {names[0]} were read: it is the only model in {document.name}."
    return [entry for entry in entries if entry.owner in ((), models[0])], [note]
