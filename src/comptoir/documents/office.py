"""Word, PowerPoint and Excel files."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from comptoir.documents.formats import check_pages
from comptoir.documents.outline import Outline
from comptoir.sheets.reading import Sheet, read_xlsx

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_SIGNS = {f"{_W}tab": " ", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}p": "\n", f"{_W}noBreakHyphen": "-"}
# The old copy of a text box, and text that a tracked change removed.
_UNSEEN = "{*}Fallback", f"{_W}del", f"{_W}moveFrom"


def read_docx(data: bytes, outline: Outline) -> None:
    """It walks the XML: python-docx's own text leaves out content controls, text boxes and tracked insertions."""
    import docx
    from docx.oxml import parse_xml

    document = docx.Document(io.BytesIO(data))
    levels = {
        style.style_id: int(named[1] or 0)
        for style in document.styles
        if (named := re.fullmatch(r"(?:heading|titre) ?(\d)|title", style.name or "", re.IGNORECASE))
    }
    _read_body(document.element.body, levels, outline)
    for relation in document.part.rels.values():
        if (kind := relation.reltype.rpartition("/")[2]) in {"footnotes", "endnotes", "header", "footer"}:
            outline.turn_to(kind)
            _read_body(parse_xml(relation.target_part.blob), {}, outline)


def _read_body(body: Any, levels: dict[str, int], outline: Outline) -> None:
    for unseen in list(body.iter(*_UNSEEN)):
        unseen.getparent().remove(unseen)
    for block in _outermost(body, "p", "tbl"):
        if block.tag == f"{_W}tbl":
            outline.table(Sheet.of("", enumerate(_word_rows(block), 1)))
        elif (level := levels.get(_setting(block, "pPr", "pStyle") or "")) is not None:
            outline.heading(level, _word_text(block))
        else:
            outline.paragraph(_word_text(block))


def _outermost(element: Any, *names: str) -> Iterator[Any]:
    for child in element:
        if str(child.tag).removeprefix(_W) in names:
            yield child
        else:
            yield from _outermost(child, *names)


def _setting(element: Any, group: str, name: str) -> str | None:
    found = element.find(f"{_W}{group}/{_W}{name}")
    return None if found is None else str(found.get(f"{_W}val", ""))


def _word_text(element: Any) -> str:
    return "".join(_SIGNS.get(node.tag) or node.text or "" for node in element.iter(f"{_W}t", *_SIGNS))


def _word_rows(table: Any) -> Iterator[list[str]]:
    above: list[str] = []
    for row in _outermost(table, "tr"):
        cells: list[str] = []
        for cell in _outermost(row, "tc"):
            merged = _setting(cell, "tcPr", "vMerge") in {"", "continue"} and len(cells) < len(above)
            cells.append(above[len(cells)] if merged else _word_text(cell))
            cells += [""] * (min(int(_setting(cell, "tcPr", "gridSpan") or 1), 64) - 1)
        yield (above := cells)


def read_pptx(data: bytes, outline: Outline) -> None:
    import pptx

    slides = pptx.Presentation(io.BytesIO(data)).slides
    check_pages(len(slides), "slides")
    for number, slide in enumerate(slides, 1):
        outline.turn_to(f"slide {number}", slide.shapes.title.text if slide.shapes.title else "")
        _read_shapes(slide.shapes, outline)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
            outline.paragraph(notes.text)


def _read_shapes(shapes: Iterable[Any], outline: Outline) -> None:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            _read_shapes(shape.shapes, outline)
        elif shape.has_text_frame:
            outline.paragraph(shape.text_frame.text.replace("\v", "\n"))
        elif getattr(shape, "has_table", False):
            rows = ([cell.text for cell in row.cells] for row in shape.table.rows)
            outline.table(Sheet.of("", enumerate(rows, 1)))
        elif getattr(shape, "has_chart", False) and shape.chart.has_title:
            outline.paragraph(shape.chart.chart_title.text_frame.text)


def read_workbook(data: bytes, outline: Outline) -> None:
    for sheet in read_xlsx(io.BytesIO(data)):
        outline.turn_to(f"sheet {sheet.name}", sheet.name)
        outline.table(sheet, numbered=True)
