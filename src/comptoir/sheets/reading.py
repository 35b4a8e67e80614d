"""Rows of text from CSV and XLSX files, as people really save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, time
from itertools import islice
from typing import Any

from comptoir.errors import Invalid

Row = tuple[int, list[str]]
"""Its number as a spreadsheet shows it, and its cells."""

SAMPLE_ROWS = 50
MAX_CELL_CHARS = 1_000_000
_DELIMITERS = "\t;,|"


@dataclass(frozen=True)
class Sheet:
    name: str
    above: list[Row]
    """Titles and notes before the header."""
    header: list[str]
    rows: list[Row]
    delimiter: str = ""

    @classmethod
    def of(cls, name: str, rows: Iterable[Row]) -> "Sheet":
        kept = [(number, cells) for number, raw in rows if (cells := _trimmed(raw))]
        if not kept:
            return cls(name, [], [], [])
        margin = min(next(i for i, cell in enumerate(cells) if cell) for _, cells in kept)
        kept = [(number, cells[margin:]) for number, cells in kept] if margin else kept
        at = _header_index(kept[:SAMPLE_ROWS])
        return cls(name, kept[:at], kept[at][1], kept[at + 1 :])


def _trimmed(raw: list[str]) -> list[str]:
    cells = [cell.strip() for cell in raw]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _header_index(rows: list[Row]) -> int:
    """The first row that is as full as most. A title fills one cell, and a header may leave its corner empty."""
    filled = [sum(map(bool, cells)) for _, cells in rows]
    counts = Counter(count for count in filled if count > 1)
    usual = max(counts, key=lambda count: (counts[count], count), default=1)
    # A title with a comma can fill a row. The empty row under it, and none further down, tells it apart.
    numbers = [number for number, _ in rows[:3]]
    if len(numbers) == 3 and numbers[0] + 1 < numbers[1] == numbers[2] - 1 and _has_no_digit(rows[1][1]):
        return 1 + _header_index(rows[1:])
    return next(
        index
        for index, (_, cells) in enumerate(rows)
        if filled[index] >= usual or (len(cells) >= usual and filled[index] * 2 > usual - (not cells[0]))
    )


def _has_no_digit(cells: list[str]) -> bool:
    return not re.search(r"\d", "".join(cells))


def read_csv(text: str) -> Sheet:
    csv.field_size_limit(MAX_CELL_CHARS)
    if stated := re.match(r'"?sep=(.)"?\r?\n', text):
        delimiter, text = stated[1], text[stated.end() :]
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _regularity(text[:100_000], candidate))
    reader = _reader(text, delimiter)
    try:
        return replace(Sheet.of("", enumerate(reader, 1)), delimiter=delimiter)
    except csv.Error:
        message = (
            f"A cell near line {reader.line_num} is too long. Look for a quotation mark that is not closed."
        )
        raise Invalid("unreadable_file", message) from None


def _reader(text: str, delimiter: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter != "\t")


def _regularity(sample: str, delimiter: str) -> int:
    """How many rows have the usual width. csv.Sniffer is misled by a title, and by decimal commas."""
    widths = Counter(len(row) for row in islice(filter(None, _reader(sample, delimiter)), SAMPLE_ROWS))
    usual = max((count for width, count in widths.items() if width > 1), default=0)
    # One column of prices, or of sentences, has commas in its rows but none in its header.
    if delimiter == "," and widths[1] and not re.search(r"\D,(?! )|,[^\d ]|\d,\d+,", sample):
        return 0 if re.search(r"\d,\d", sample) or usual < widths[1] else usual
    return usual


def read_xlsx(file: io.BytesIO) -> Iterator[Sheet]:
    """Hidden sheets are left out. A formula gives the value that was saved with it."""
    import openpyxl

    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            # Some programs state a wrong size.
            sheet.reset_dimensions()
            rows = ([_shown(cell) for cell in row] for row in sheet.iter_rows())
            yield Sheet.of(sheet.title, enumerate(rows, 1))


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    style = cell.number_format or ""
    if style.endswith("%"):
        return f"{value * 100:.12g}%"
    if re.fullmatch(r"0[0#\\ \"]+", style) and value == int(value):
        return str(int(value)).zfill(sum(map(style.count, "0#")))
    number = str(value) if isinstance(value, int) else f"{value:.15g}"
    currency = re.search(r"[€£¥]|CHF|(?<!\[)\$", style)
    return f"{number} {currency[0]}" if currency else number
