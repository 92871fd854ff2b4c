"""The entries of a decision log, under headings, in a list or in a table, in English or French."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from grader.checks.reading.prose import Line, filled

_MONTH = r"(jan|fe[bv]|mar|a[pv]r|ma[iy]|jui?n|jui?l|aug|aou|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    r"(?i)(?<![\d.])(20\d\d[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](20)?\d\d(?!\d)|"
    rf"\d\d?(st|nd|rd|th|er)? {_MONTH}\b(,? 20\d\d)?|\b{_MONTH} \d\d?(st|nd|rd|th)?,? 20\d\d)"
)
_LABELS = {  # the first that fits
    "command": r"command|reprodu|^cmd|^run\b|rerun|^script|how to (check|run|verify)",
    "rejected": r"reject|alternativ|rejet|ecart|discard|ruled|instead|options|considered|why not|abandon",
    "number": r"evidence|number|metri|result|chiffre|preuve|figure|measure|mesure|score",
    "context": r"context|why|reason|rationale|background|problem|pourquoi|raison|motiv|justif|situation",
    "choice": r"choice|decision|cho[io]?se|decided|choix|retenu|^what$|selected|solution",
    "date": r"^(date|when|quand|day)$",
}
_LABELLED = re.compile(
    r"(?:^|[.;] )[\s>*_+-]{0,12}(?:\d\d?[.)] )?"
    r"([A-Za-z][A-Za-z ,'/()&-]{1,70}?)[*_ ]{0,3}(?::|\.(?= )| [–—-] )"
)
_COMMAND = re.compile(
    r"(?m)(`|^\s{0,8}(\$ )?|[:(] ?)(\w+=\S+ )?"
    r"(make|python[\d.]*|pytest|uv|poetry|pipenv|jupyter|papermill|dvc|bash|sh|git) \S|"
    r"\bmake (reproduce|test)|\bpython[\d.]* (-m |\S+\.py)|`(make|pytest|\./[^`]+)`"
)
_REJECTS = re.compile(
    r"(?i)reject|alternativ|instead of|rather than|ruled|discard|dropped|abandon|\bvs\b|versus|"
    r"against|compared|\btried\b|\bover\b|rejet|ecart|plutot qu|au lieu d|\bcontre\b|essaye"
)
_EXPLAINS = re.compile(r"(?i)\b(because|since|as|so|needs?|needed|given|car|parce|puisque|afin|donc|pour)\b")
PARTS = ("date", "choice", "context", "rejected", "number", "command")


@dataclass
class Entry:
    line: int
    level: int = 0
    title: str = ""
    is_dated: bool = False  # where it starts, or by a heading above it
    fields: dict[str, str] = field(default_factory=lambda: {"": ""})  # by label; "" is what has none
    current: str = ""

    @property
    def labels(self) -> set[str]:
        return {label for label, text in self.fields.items() if label and filled(text)}

    @property
    def text(self) -> str:
        return "\n".join(
            filled(row) for text in (self.title, *self.fields.values()) for row in text.split("\n")
        )

    @property
    def is_decision(self) -> bool:
        """As against a title, an introduction or a blank form."""
        has_words = len(_DATE.sub("", self.text).split()) > 2
        is_told = bool(_REJECTS.search(self.text) and (_DATE.search(self.text) or _COMMAND.search(self.text)))
        has_body = any(map(filled, self.fields.values()))
        return len(self.labels - {"date"}) > 1 or (
            has_words and has_body and (self.is_dated or (is_told and self.level != 1))
        )

    @property
    def missing(self) -> list[str]:
        labels, text, loose = self.labels, self.text, filled(_DATE.sub("", self.fields[""]))
        is_prose = "rejected" not in self.fields
        # The number stands with the alternative or after it, or anywhere as a decimal beside its rival.
        told = [part for label, part in self.fields.items() if label in ("rejected", "number") or is_prose]
        figures = re.sub(r"`(make|python|uv|pytest)[^`]*`", "", _DATE.sub("", " ".join(told)))
        has = {
            "date": self.is_dated or _DATE.search(text),
            "choice": "choice" in labels or filled(_DATE.sub("", self.title)) or loose,
            "context": "context" in labels
            or _EXPLAINS.search(f"{loose} {self.fields.get('choice', '')}")
            or len(loose.split()) > 11,
            "rejected": "rejected" in labels or (is_prose and _REJECTS.search(text)),
            "number": re.search(r"(?<![A-Za-z\d])\d", figures)
            or re.search(r"\d[.,]\d+\)? (vs|against|contre)", text),
            "command": _COMMAND.search(text)
            or re.search(r"`.+`|\.(py|sh|ipynb)\b", self.fields.get("command", "")),
        }
        return [part for part in PARTS if not has[part]]

    def add(self, text: str, label: str | None = None) -> None:
        self.current = self.current if label is None else label
        known = self.fields.get(self.current, "")
        self.fields[self.current] = f"{known}\n{text}"[:10_000]


def entries(lines: list[Line]) -> list[Entry]:
    return [entry for entry in _split(lines) if entry.is_decision]


def _label(text: str) -> str | None:
    name = text.strip(" *_:.").lower()
    if len(name.split()) > 12 or re.match(r"(we|nous|on|it|this) ", name):
        return None
    if re.match(r"(choice|choix|decision|context)\b", name):
        return "context" if name.startswith("context") else "choice"
    return next((label for label, pattern in _LABELS.items() if re.search(pattern, name)), None)


def _split(lines: list[Line]) -> Iterator[Entry]:
    entry, header = Entry(1, level=1), list[str | None]()
    dated_level = 0  # of the heading that dates all below it
    for line in lines:
        if not line.is_code and line.text.count("|") > 2:
            cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", line.text.strip().strip("|"))]
            labels = [_label(cell) for cell in cells]
            if not header and len(set(labels) - {None, "number"}) > 2:
                header = labels
            elif header:
                row = Entry(line.number, is_dated=bool(dated_level))
                for label, cell in zip(header, cells, strict=False):
                    row.add(cell, label or "")
                yield row
            elif labels[0] and len(cells) == 2:
                entry.add(cells[1], labels[0])
            else:
                entry.add(line.text)
            continue
        header = []
        is_field = line.level > 1 and _is_field_heading(line, entry)
        if line.level and not is_field:
            yield entry
            is_dated = bool(_DATE.search(line.text))
            if is_dated or line.level <= dated_level:
                dated_level = line.level if is_dated else 0
            entry = Entry(line.number, line.level, line.text, bool(dated_level))
        elif is_field:
            name, _, rest = line.text.partition(":")
            entry.add(rest if _label(name) else line.text, _label(name))
        elif line.is_code:
            entry.add(f"`{line.text}`")
        else:
            pieces = list(_pieces(line.text))
            opens = _DATE.match(
                re.sub(r"^[\s>*_+\[(-]*(\d\d?[.)] )?(On |Le |[A-Z]+-?\d+\W+)?", "", line.text)
            )
            is_again = pieces[0][0] in ("date", "choice") and pieces[0][0] in entry.fields
            is_dated_twice = (
                opens and (entry.level < 2 or _DATE.search(entry.text)) and entry.current != "date"
            )
            if (
                is_again
                or is_dated_twice
                or (
                    entry.level == 1
                    and pieces[0][0]
                    and not entry.labels
                    and not entry.is_dated
                    and not entry.title
                )
            ):
                yield entry
                entry = Entry(line.number, is_dated=bool(opens or dated_level))
            for label, text in pieces:
                entry.add(text, label)
    yield entry


def _is_field_heading(line: Line, entry: Entry) -> bool:
    """`### Context` belongs to the entry above, unlike `## Decision 2: the threshold`."""
    if _DATE.search(line.text) and _label(line.text.partition(":")[0]) != "date":
        return False
    is_deeper = line.level > entry.level
    if is_deeper and entry.level > 1 and entry.labels:
        return True
    name, _, rest = line.text.partition(":")
    is_bare = len(name.split()) <= 4 and not re.search(r"\d|(?i:decisions|log|journal)", name)
    label = _label(name)
    return is_deeper and is_bare and bool(label) and not (rest and label == "choice" and entry.level == 1)


def _pieces(text: str) -> Iterator[tuple[str | None, str]]:
    """A line cut at its labels, as in `Choice: a. Context: b.`"""
    start, label = 0, None
    for found in _LABELLED.finditer(text):
        is_label = found[0].endswith(":") or len(found[1].split()) <= 2
        if is_label and (following := _label(found[1])):
            if found.start():
                yield label, text[start : found.start()]
            start, label = found.end(), following
    yield label, text[start:]
