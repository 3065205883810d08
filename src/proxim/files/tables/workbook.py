"""Spreadsheets, whose cells become rows of text so that they are read by the same rules as CSV."""

from typing import Any

import polars as pl

from proxim.errors import InputError, import_extra, suggestion
from proxim.files.tables import layout
from proxim.files.tables.layout import Row
from proxim.files.tables.numbers import EITHER_MARK
from proxim.files.tables.options import setting
from proxim.files.tables.request import Body, Request
from proxim.files.tables.stored import damaged


def read(data: bytes, request: Request) -> Body:
    """Return the body of a workbook's table."""
    fastexcel = import_extra("fastexcel", "formats")
    with damaged("spreadsheet"):
        book = fastexcel.read_excel(data)
        rows = _rows(book, _sheet(book, request))
    return layout.body_of(layout.find_head(rows, request, "row"), request, "row")


def _sheet(book: Any, request: Request) -> str:
    """Return the sheet asked for, or else the first visible one that is more than a cover or notes."""
    names: list[str] = book.sheet_names
    if (wanted := request.options.sheet) is not None:
        choices = {str(at + 1): name for at, name in enumerate(names)} | {name.casefold(): name for name in names}
        if str(wanted).casefold() not in choices:
            raise InputError(f"There is no sheet {wanted!r}, only {names}.{suggestion(wanted, names)}")
        return choices[str(wanted).casefold()]
    if len(names) == 1:
        return names[0]
    sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in names)
    tables = (sheet.name for sheet in sheets if sheet.visible == "visible" and min(sheet.width, sheet.height) > 1)
    name = next(tables, names[0])
    other = next(other for other in names if other != name)
    request.notes.append(f"sheet {name!r} of {len(names)}; for another, {setting('sheet', other)}")
    return name


def _rows(book: Any, sheet: str) -> list[Row]:
    # fastexcel's text of a number keeps nine decimals, so numbers are loaded as numbers too. Only they and
    # true or false have a Boolean form, which tells them from text that looks like a number.
    texts, numbers, truths = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in ("string", "float", "boolean")
    )
    cells = [
        pl.when(truth.is_not_null() & ~text.is_in(["true", "false"])).then(_spelled(number)).otherwise(text).alias(name)
        for name, text, number, truth in zip(texts.columns, texts, numbers, truths, strict=True)
    ]
    return list(enumerate(pl.select(cells).fill_null("").rows(), start=1))


def _spelled(numbers: pl.Series) -> pl.Expr:
    """Write numbers exactly, and so that no decimal point can be taken to group thousands."""
    text = pl.lit(numbers).cast(pl.String).str.strip_suffix(".0")
    return pl.when(text.str.contains(EITHER_MARK)).then(text + "0").otherwise(text)
