"""Turn a table's body into a frame: name the columns, find the row labels, and give the rest their types."""

import math
import re
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import polars as pl

from proxim.errors import InputError, suggestion
from proxim.files.cells import unprotect_column
from proxim.files.conventions import GAPS, fold, is_id_name
from proxim.files.tables.columns import Column, Kind
from proxim.files.tables.layout import is_value
from proxim.files.tables.request import Body, Request

# What pandas and readr call an index that had no name.
_NO_NAME = re.compile(r"|Unnamed: 0|__index_level_0__|\.\.\.1")
_CONVENTIONS = {",": "decimal comma", "dmy": "dates have the day first", "mdy": "dates have the month first"}


def build(body: Body, request: Request) -> pl.DataFrame:
    """Return the finished frame."""
    reference = request.reference
    cells, index = _named(body, request, reference)
    first = next(iter(cells)) if len(cells) > 1 else None
    wanted = {*(reference or request.columns)} if request.columns else cells
    labels: dict[str, pl.Series] = {}

    def start(name: str) -> pl.Series | Column | None:
        column = cells[name]
        label = _label(column) if name in (request.id, index) else _identifiers(column, request, reference)
        if label is None and name == first and (label := _unique_text(column, body, request)) is not None:
            label = label.alias(_unused(f"{name}_id", cells))
            request.notes.append(f"column {name!r} holds unique text, so it is called {label.name!r}")
        if label is not None:
            labels[name] = label
            return label
        return _typed(column, reference.get(name), body, request) if name in wanted else None

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:  # Only text takes long enough to be worth a thread.
        texts = {name: pool.submit(start, name) for name, column in cells.items() if column.dtype == pl.String}
        started = {name: texts[name].result() if name in texts else start(name) for name in cells}
    finished: dict[str, Any] = started | _settle(
        {name: column for name, column in started.items() if isinstance(column, Column)}, body, request
    )
    names = _chosen(cells, labels, request) if request.columns else cells
    return pl.DataFrame([_like(finished[name], reference.get(name)) for name in names])


def _named(body: Body, request: Request, reference: Collection[str]) -> tuple[dict[str, pl.Series], str | None]:
    """Give each column a name of its own, spelled as the caller spells it. Also return the unnamed index's name."""
    given = [" ".join(name.split()) for name in body.names]
    cells: dict[str, pl.Series] = {}
    index = None
    asked = [*request.named, *(() if reference else request.columns)]
    wanted = dict.fromkeys([*reference, *asked])
    exact = {*given}
    spelled = {fold(name): name for name in wanted if name not in exact}
    # The reference's identifier may have been renamed.
    folded = {*map(fold, given)}
    spelled = {fold(name).removesuffix("_id"): name for name in reference if fold(name) not in folded} | spelled
    for position, (name, column) in enumerate(zip(given, body.columns, strict=True)):
        if position == 0 and any(given) and _NO_NAME.fullmatch(name) and request.id is not False:
            if column.dtype.is_float() or not _all_differ(column) or _has_fractions(column):
                name = ""
            elif _other_labels(given, body, request) and column.cast(pl.Int64, strict=False).count():
                request.notes.append("left out the unnamed column of row numbers")
                continue
            else:
                name = index = _unused("id", exact)
        if name not in wanted or name in cells:
            name = name or f"v{position + 1}"
            name = spelled.pop(fold(name), name)
        if name in cells:
            repeated, name = name, _unused(name, exact | cells.keys())
            request.notes.append(f"a second column {repeated!r} is called {name!r}")
        cells[name] = column.alias(name)
    for name in asked:
        if name not in cells and name not in reference:
            raise InputError(f"There is no column {name!r}.{suggestion(name, cells)}")
    return cells, index


def _other_labels(names: list[str], body: Body, request: Request) -> bool:
    """Tell whether a column with a name labels the rows, so that row numbers add nothing."""
    if isinstance(request.id, str):
        return fold(request.id) in map(fold, names)
    if reference := request.reference:
        return "id" not in reference or "id" in map(fold, names)
    if any(is_id_name(name) and _all_differ(cells) for name, cells in zip(names, body.columns, strict=True)):
        return True
    second = body.columns[1] if len(names) > 2 and fold(names[1]) not in map(fold, request.named) else None
    if second is None or second.dtype != pl.String or not _all_differ(second):
        return False
    return not any(cell.strip() in GAPS or is_value(cell.strip()) for cell in second.head(100))


def _identifiers(column: pl.Series, request: Request, reference: dict[str, pl.Series]) -> pl.Series | None:
    """Return a column as labels, if it is named like an identifier and its values all differ."""
    name = column.name
    if request.id is False or not is_id_name(name) or name in (*request.types, *request.text):
        return None
    label = _label(column)
    # One row is unique whatever it holds, so the reference decides where there is one.
    return label if _all_differ(reference.get(name, label).drop_nulls()) else None


def _unique_text(cells: pl.Series, body: Body, request: Request) -> pl.Series | None:
    """Return a first column as labels, if nothing was said about it and it is text that never repeats."""
    declared = request.id is not None or request.reference or cells.name in (*request.types, *request.text)
    if declared or cells.dtype != pl.String or not _all_differ(cells.head(1000)):
        return None
    try:
        values = _read(cells, None, None, body, request).readings.get("")
    except InputError:
        return None
    # Spellings of one category, or a repeated gap, show a column of categories.
    is_text = values is not None and values.dtype == pl.String and _all_differ(values.head(1000).drop_nulls())
    return label if is_text and _all_differ(label := _label(cells)) else None


def _chosen(names: Collection[str], labels: dict[str, pl.Series], request: Request) -> Collection[str]:
    """Name the column that the verbs will take for labels, and then those that were asked for."""
    if reference := request.reference:
        return [name for name in reference if name in names]
    candidates = sorted((name for name in names if name in labels), key=lambda name: len(labels[name].name) > 2)
    return dict.fromkeys([*([request.id] if isinstance(request.id, str) else candidates[:1]), *request.columns])


def _typed(column: pl.Series, reference: pl.Series | None, body: Body, request: Request) -> pl.Series | Column:
    """Return the finished column, or for text its possible readings."""
    declared = request.types.get(column.name)
    if column.name in request.text:
        return _as_text(column)
    if declared == "ignore":
        return column
    if column.dtype == pl.String:
        return _read(column, declared, reference, body, request)
    return _without_codes(column, request)


def _label(column: pl.Series) -> pl.Series:
    text = _as_text(column).str.strip_chars()
    if (blank := text == "").any():
        text = text.set(blank.fill_null(False), None)
    return pl.select(unprotect_column(pl.lit(text))).to_series() if text.str.starts_with("'").any() else text


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        raise InputError(f"Column {column.name!r} holds {column.dtype}, which cannot be read as text.")
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def _all_differ(column: pl.Series) -> bool:
    if column.has_nulls() or column.is_empty() or column.head(1000).is_duplicated().any():
        return False
    # Hashes are quicker to count than text, and can only agree too often.
    return column.hash().n_unique() == len(column) or column.n_unique() == len(column)


def _has_fractions(column: pl.Series) -> bool:
    return column.dtype == pl.String and column.head(1000).str.contains(r"^\s*-?\d+[.,]\d+\s*$").any()


def _unused(name: str, taken: Collection[str]) -> str:
    """Number a name until it is free, in a way that leaves an identifier named like one."""
    candidates = (f"{n}_{name}" if is_id_name(name) else f"{name}_{n}" for n in range(2, len(taken) + 3))
    return next(candidate for candidate in candidates if candidate not in taken) if name in taken else name


def _read(cells: pl.Series, declared: Any, reference: pl.Series | None, body: Body, request: Request) -> Column:
    kind, known = _expected(declared, reference, body.typed)
    column = Column(cells, body.place, request.options, known)
    if kind != "any" or declared is None:
        column.read(kind, body.vocabularies)
        return column
    # Ranks and presence can be had from numbers or from words, so doubt is left to the measure.
    try:
        column.read("any", body.vocabularies)
    except InputError:
        column.read("categories", body.vocabularies)
    return column


def _expected(declared: Any, reference: pl.Series | None, typed: bool) -> tuple[Kind, list[str]]:
    """Return what a column must hold, and the categories whose spelling is given."""
    if isinstance(declared, list | tuple) and all(isinstance(level, str) for level in declared):
        return "levels", list(dict.fromkeys(declared))
    if reference is not None and reference.count():
        dtype = reference.dtype
        if isinstance(dtype, pl.Enum):
            return "levels", dtype.categories.to_list()
        if dtype in (pl.String, pl.Categorical):
            return "categories", reference.drop_nulls().unique(maintain_order=True).to_list()
        return "answers" if dtype == pl.Boolean else "dates" if dtype.is_temporal() else "numbers", []
    if declared in ("numeric", "log"):
        return "measured", []
    return "categories" if declared == "nominal" else "words" if typed else "any", []


def _without_codes(column: pl.Series, request: Request) -> pl.Series:
    """Blank NaN and the user's own codes for a gap in a column that already has a type."""
    if column.dtype.is_float() and math.isnan(column.sum()):
        column = column.fill_nan(None)
    if not (gaps := request.options.missing_values) or column.dtype.is_nested():
        return column
    is_gap = _as_text(column).is_in([gap.removesuffix(".0") for gap in gaps if gap not in GAPS])
    return pl.select(pl.when(~is_gap).then(column)).to_series().alias(column.name)


def _settle(columns: dict[str, Column], body: Body, request: Request) -> dict[str, pl.Series]:
    """Pick each column's reading. Where several fit, the options decide, or else the file's other columns."""
    shown = {next(iter(column.readings)) for column in columns.values() if len(column.readings) == 1}
    if not body.typed and any(cells.dtype.is_float() for cells in body.columns):
        shown.add(body.parsed_decimal)
    finished = {}
    for name, column in columns.items():
        convention = _choose(column, shown, body, request) if column.ambiguous() else next(iter(column.readings))
        finished[name] = column.values(convention)
        request.notes += column.notes
    given = (request.options.decimal, request.options.date_order)
    request.notes += [note for key, note in _CONVENTIONS.items() if key in shown and key not in given]
    return finished


def _choose(column: Column, shown: set[str], body: Body, request: Request) -> str:
    """Pick among readings that differ, or refuse to."""
    if request.options.decimal in column.readings:
        return str(request.options.decimal)
    choices = column.readings.keys() & shown
    plain = "." in column.readings and column.cells.str.contains(".", literal=True).any()
    if plain and (choices == {"."} or (not choices and body.usual_decimal == ".")):
        return "."
    if len(choices) != 1:
        column.refuse_ambiguity()
    (convention,) = choices
    request.notes.append(f"{column.example(convention)}, as in the other columns")
    return convention


def _like(column: pl.Series, reference: pl.Series | None) -> pl.Series:
    """Give a column its reference's type, where that loses nothing."""
    if reference is None or column.dtype == reference.dtype or not reference.count():
        return column
    if reference.dtype == pl.String and column.dtype.is_numeric():
        return _as_text(column)
    same_family = any(
        is_of(column.dtype) and is_of(reference.dtype)
        for is_of in (lambda t: t.is_numeric(), lambda t: t.is_temporal(), lambda t: t in (pl.String, pl.Categorical))
    )
    if not same_family:
        return column
    cast = column.cast(reference.dtype, strict=False)
    return cast if cast.cast(column.dtype, strict=False).equals(column) else column
