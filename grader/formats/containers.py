"""A table inside a workbook or an archive: taking it out as CSV, and putting it back."""

import csv
import gzip
import io
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from grader.errors import TeamFault
from grader.formats.text import decode

MAX_EXPANSION = 200  # tables compress 3 to 30 times
_ALWAYS_SMALL = 2**23


@dataclass(frozen=True)
class Unpacked:
    text: bytes  # UTF-8, whatever the file's own encoding
    pack: Callable[[bytes], bytes]  # from such text to a file like the original
    separator: str | None = None  # where it is known


def unpack(content: bytes, name: str, max_bytes: int) -> Unpacked:
    room = min(max_bytes, max(_ALWAYS_SMALL, MAX_EXPANSION * len(content)))
    if content.startswith((b"PAR1", b"ARROW1", b"\x80\x04", b"\x80\x05", b"\x93NUMPY")):
        message = f"{name} is in a binary format that the grader does not read."
        raise TeamFault("unknown-format", message, "Save it as CSV.", name)
    try:
        if content.startswith(b"\xd0\xcf\x11\xe0"):
            return _xls(content, room)
        if content.startswith(b"PK\x03\x04"):
            return _zip(content, room)
        if content.startswith(b"\x1f\x8b"):
            with gzip.open(io.BytesIO(content)) as file:
                inner = file.read(room + 1)
            _check_size(len(inner), room)
            return _text(inner, lambda packed: gzip.compress(packed, compresslevel=1, mtime=0))
    except Exception as error:  # the spreadsheet libraries raise all kinds on a damaged file
        if isinstance(error, OverflowError):
            raise TeamFault("file-too-large", f"{name} {error}.", "Save it as plain CSV.", name) from None
        message = f"{name} is a workbook or an archive that cannot be opened: {error}."
        raise TeamFault("unreadable-table", message, "Save it again, as CSV.", name) from None
    return _text(content, bytes)


def _check_size(size: int, room: int) -> None:
    if size > room:
        raise OverflowError(f"expands to over {room / 2**20:,.0f} MiB")


def _text(content: bytes, wrap: Callable[[bytes], bytes]) -> Unpacked:
    text = decode(content).encode(errors="replace")
    if text == content:
        return Unpacked(content, wrap)

    def pack(changed: bytes) -> bytes:
        codecs = (codec for codec in ("utf-8-sig", "cp1252") if content.decode(codec, "replace") == original)
        original = text.decode()
        return wrap(changed.decode().encode(next(codecs, "utf-16"), "replace"))

    return Unpacked(text, pack)


def _zip(content: bytes, room: int) -> Unpacked:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()), room)
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if "xl/workbook.xml" in names:
            return _xlsx(content, room)
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files, not one table")
        with archive.open(names[0]) as file:
            inner = file.read(room)

    def wrap(packed: bytes) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as written:
            written.writestr(zipfile.ZipInfo(names[0]), packed)
        return buffer.getvalue()

    return _text(inner, wrap)


def _xlsx(content: bytes, room: int) -> Unpacked:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    title, text = "", b""
    for sheet in sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible"):
        sheet.reset_dimensions()  # type: ignore[attr-defined]
        title, text = sheet.title, _to_csv(sheet.iter_rows(values_only=True), room)
        if text.strip(b',"\r\n'):
            break

    def pack(changed: bytes) -> bytes:
        written, buffer = openpyxl.Workbook(write_only=True), io.BytesIO()
        page = written.create_sheet(title)
        for row in _from_csv(changed):
            page.append(row)
        written.save(buffer)
        return buffer.getvalue()

    return Unpacked(text, pack, ",")


def _xls(content: bytes, room: int) -> Unpacked:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), on_demand=True, ragged_rows=True)
    sheet = next((sheet for sheet in book if sheet.nrows), book[0])
    title = sheet.name

    def pack(changed: bytes) -> bytes:
        import xlwt

        written, buffer = xlwt.Workbook(), io.BytesIO()
        page = written.add_sheet(title)
        for line, row in enumerate(_from_csv(changed)):
            for column, value in enumerate(row):
                page.write(line, column, value)
            page.flush_row_data()
        written.save(buffer)
        return buffer.getvalue()

    return Unpacked(_to_csv(map(sheet.row_values, range(sheet.nrows)), room), pack, ",")


def _to_csv(rows: Iterable[Iterable[Any]], room: int) -> bytes:
    buffer = io.TextIOWrapper(raw := io.BytesIO(), "utf-8", "replace", newline="", write_through=True)
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow(map(_typed, row))
        _check_size(raw.tell(), room)
    return raw.getvalue()


def _typed(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else value


def _from_csv(text: bytes) -> Iterator[list[Any]]:
    for row in csv.reader(io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")):
        yield [_value(cell) for cell in row]


def _value(cell: str) -> float | str | None:
    try:
        return number if str(_typed(number := float(cell))) == cell != "nan" else cell
    except ValueError:
        return cell or None
