"""CSV and XLSX files that open right in a spreadsheet, and in which no text runs as a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache
from typing import Any

from comptoir.sheets.cells import Number

XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")

Cell = str | int | float | bool | date | Number | None
Table = Sequence[Sequence[Cell]]
"""Its first row is the header."""


def xlsx(sheets: dict[str, Table]) -> bytes:
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        style = cache(lambda pattern: book.add_format({"num_format": pattern}))
        bold = book.add_format({"bold": True, "bottom": 1})
        for name, (header, *rows) in sheets.items():
            sheet = book.add_worksheet(name)
            for column, title in enumerate(header):
                sheet.write_string(0, column, str(title), bold)
            for line, row in enumerate(rows, 1):
                for column, cell in enumerate(row):
                    _write(sheet, (line, column), cell, style)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(rows), len(header) - 1)
            sheet.autofit(400)
    return file.getvalue()


def _write(sheet: Any, place: tuple[int, int], cell: Cell, style: Any) -> None:
    match cell:
        case None | "":
            pass
        case str():
            sheet.write_string(*place, cell)
        case bool():
            sheet.write_boolean(*place, cell)
        case date():
            sheet.write_datetime(*place, cell, style("yyyy-mm-dd"))
        case Number():
            value = cell.value / 100 if cell.after == "%" else cell.value
            sheet.write_number(*place, float(value), style(_pattern(cell)))
        case _:
            sheet.write_number(*place, cell)


def _pattern(cell: Number) -> str:
    digits = ("#,##0" if cell.grouped else "0") + ("." + "0" * cell.decimals if cell.decimals else "")
    after = cell.after if cell.after in {"", "%"} else f'" {cell.after}"'
    return (f'"{cell.before}"' if cell.before else "") + digits + after


def csv_file(table: Iterable[Sequence[Cell]], *, french: bool = False) -> bytes:
    """Excel needs the byte order mark to read UTF-8, and in French, semicolons and decimal commas."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=";" if french else ",")
    writer.writerows([_spelt(cell, french) for cell in row] for row in table)
    return text.getvalue().encode("utf-8-sig")


def _spelt(cell: Cell, french: bool) -> object:
    if isinstance(cell, str):
        return f"'{cell}" if cell.lstrip(" ").startswith(FORMULA_SIGNS) else cell
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(cell).replace(".", ",") if french and isinstance(cell, float) else cell
