"""Which cells are numbers. What only looks like one, such as a postcode or a phone number, is not."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

Mark = Literal[".", ","]

# A spreadsheet keeps no more.
MAX_DIGITS = 15
_UNIT = "[€$£%]|CHF|EUR|USD"
_NUMBER = re.compile(
    rf"(?P<sign>[-−]?)(?P<before>[€$£]?) ?(?P<whole>0|[1-9]\d*|[1-9]\d{{0,2}}(?P<group>[ ,.'])\d{{3}}(?:(?P=group)\d{{3}})*)"  # noqa: E501
    rf"(?:(?P<mark>[.,])(?P<fraction>\d+))? ?(?P<after>{_UNIT})?",
    re.ASCII,
)
_SPACES = str.maketrans("\u00a0\u202f\u2009’", "   '")


@dataclass(frozen=True)
class Number:
    value: Decimal
    decimals: int
    grouped: bool
    before: str
    after: str
    mark: str | None
    """The decimal mark that its spelling proves."""
    ambiguous: bool
    """As 1,234 is. It was read with a decimal mark."""

    def under(self, mark: Mark, text: str) -> "Number":
        """Its reading where `mark` is the decimal one."""
        if not self.ambiguous or mark in text:
            return self
        return Number(self.value * 1000, 0, True, self.before, self.after, mark, False)


def number(text: str) -> Number | None:
    if re.fullmatch(r"-?[0-9]([.,][0-9]{1,14})?[eE][+-]0?[0-9]", text):
        value = Decimal(text.replace(",", "."))
        return Number(value, len(f"{value:f}".partition(".")[2]), False, "", "", None, False)
    if len(text) > 40 or not (found := _NUMBER.fullmatch(text.translate(_SPACES).strip())):
        return None
    whole, fraction, group = re.sub(r"\D", "", found["whole"]), found["fraction"] or "", found["group"]
    if len((whole + fraction).lstrip("0")) > MAX_DIGITS or (group and group == found["mark"]):
        return None
    ambiguous = not group and len(fraction) == 3 and len(whole) <= 3 and whole != "0"
    mark = None if ambiguous else found["mark"] or {",": ".", ".": ","}.get(group)
    value = Decimal(f"{'-' * bool(found['sign'])}{whole}.{fraction or 0}")
    return Number(value, len(fraction), bool(group), found["before"], found["after"] or "", mark, ambiguous)


def decimal_mark(column: list[Number | None]) -> Mark | None:
    """The one that a column's cells agree on."""
    marks = {cell.mark for cell in column if cell and cell.mark}
    return "." if marks == {"."} else "," if marks == {","} else None
