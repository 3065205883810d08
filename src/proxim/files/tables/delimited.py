"""CSV and TSV. Polars parses a regular file; the csv module parses any other, and knows its line numbers."""

import codecs
import csv
import io
import mmap
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import chardet
import polars as pl

from proxim.errors import InputError
from proxim.files.conventions import GAPS, fold, is_id_name
from proxim.files.tables import layout
from proxim.files.tables.layout import Head, Row
from proxim.files.tables.numbers import EITHER_MARK
from proxim.files.tables.options import FileOptions, setting
from proxim.files.tables.request import Body, Request

Bytes = bytes | mmap.mmap

SAMPLE_BYTES = 1 << 16
SAMPLE_LINES = 20
_SEPARATORS = {",": "", ";": "semicolons", "\t": "tabs", "|": "bars"}
_NO_SEPARATOR = "\x1f"
_PARSED_TYPES: list[set[type[pl.DataType]]] = [{pl.Int64, pl.Float64}, {pl.Float64}, set()]


@dataclass(frozen=True)
class _Dialect:
    separator: str
    quote: str | None
    escape: str | None


def read(data: Bytes, request: Request, path: Path | None = None) -> Body:
    """Return the body of a delimited text file. Given the `path` that `data` maps, the file is not copied."""
    data = _as_utf8(data, request)
    # The sample holds whole lines, and enough of them when they are long.
    end = data.find(b"\n", max(SAMPLE_BYTES, SAMPLE_LINES * data.find(b"\n")))
    sample = data[: end + 1 or None].decode(errors="replace")
    dialect = _detect_dialect(sample, request)
    body = _parse_regular(data, path, sample, dialect, request)
    if body is None:
        head = _head(_rows(_decode(data, "utf-8"), dialect), dialect, request)
        body = layout.body_of(head, request, "line")
    body.usual_decimal = None if dialect.separator == ";" else "."
    return body


def _as_utf8(data: Bytes, request: Request) -> Bytes:
    encoding = request.options.encoding
    if encoding is None:
        # Plain ASCII tells nothing, so the sample is the first stretch of lines that holds anything else.
        size = 1 << 16
        start = next((at for at in range(0, len(data), size) if not data[at : at + size].isascii()), 0)
        sample = data[data.rfind(b"\n", 0, start) + 1 : data.find(b"\n", start + size) + 1 or None]
        # An accented letter and the next one often spell a Big5 character, so short Western files pass for it.
        guess = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, exclude_encodings=["big5"])
        encoding = guess["encoding"] or "utf-8"
    if codecs.lookup(encoding).name not in ("ascii", "utf-8", "utf-8-sig"):
        if request.options.encoding is None:
            request.notes.append(f"encoding {encoding}; if letters look wrong, give --encoding")
        data = _decode(data, encoding).encode()
    return data[3:] if data[:3] == codecs.BOM_UTF8 else data


def _decode(data: Bytes, encoding: str) -> str:
    try:
        return str(data, encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"line {line} is not {encoding} text: it holds the bytes {data[error.start : error.end]!r}. If this is a"
            f" text file, give its encoding, such as {setting('encoding', 'cp1252')}."
        ) from None


def _detect_dialect(sample: str, request: Request) -> _Dialect:
    options = request.options
    separator, quote, escape = options.separator, '"', None
    if separator is None:
        import clevercsv

        lines = [line for line in re.split("\r\n|\r|\n", sample)[options.skip_rows :] if line.strip()][:50]
        # Commas are common in names and numbers, so they do not compete with a separator that every line has.
        candidates = [mark for mark in "\t;" if all(mark in line for line in lines)] or list(_SEPARATORS)
        found = clevercsv.Sniffer().sniff("\n".join(lines[:25])[:16_000].replace("\0", ""), candidates)
        separator = _checked((found and found.delimiter) or "", lines, options)
        if found and found.quotechar == "'" and lines[0].startswith("'") and lines[0].endswith("'"):
            quote = "'"
        if found and found.escapechar == "\\" and re.search(rf'\\"[^{separator}\r\n]', sample):
            escape = "\\"
        if _SEPARATORS.get(separator):
            request.notes.append(f"separated by {_SEPARATORS[separator]}")
    quote = quote if options.quote is None else options.quote
    if separator and separator == quote:
        raise InputError(f"The separator and the quote are both {quote!r}.")
    return _Dialect(separator or _NO_SEPARATOR, quote or None, escape)


def _checked(separator: str, lines: list[str], options: FileOptions) -> str:
    """Return the detected separator, unless the file is a single column, and refuse a table read as one by mistake."""
    if len(lines) < 2:
        return separator or ","
    one_name = "," not in lines[0] and options.header is not False
    numbers = all(re.fullmatch(r"[-+]?\d+(,\d+)?", line) or line in GAPS for line in lines[1:])
    if separator == "," and one_name and numbers:
        return ""
    if not separator and all(re.search(r"\d +-?(\d*\.\d+|\d\d?)\s*$", line) for line in lines[1:]):
        raise InputError(
            f"Spaces seem to separate the fields, as in {lines[1][:60]!r}. If so, use {setting('separator', 'space')};"
            f" if the file is one column, {setting('separator', 'none')}."
        )
    # A separator that no line uses still shows up a line further down that does.
    return separator or ","


def _rows(text: str, dialect: _Dialect, *, whole: bool = True) -> list[Row]:
    if dialect.separator == " ":
        text = re.sub(r"(?m) +(?=\r?$)", "", text)
    elif dialect.quote == '"':
        text = re.sub(rf'" +(?=[{re.escape(dialect.separator)}\r\n]|$)(?<!"" )', '"', text)
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=dialect.separator,
        quotechar=dialect.quote,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        escapechar=dialect.escape,
        skipinitialspace=dialect.separator == " " or f"{dialect.separator} {dialect.quote}" in text,
        strict=True,
    )
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    rows: list[Row] = []
    line = 1
    try:
        for cells in reader:
            rows.append((line, tuple(cells)))
            line = reader.line_num + 1
    except csv.Error:
        if whole:
            raise InputError(
                f"line {line} opens a quote that does not close at the end of a field. Mend it, or if quotes are"
                f" ordinary characters in this file, use {setting('quote', 'none')}."
            ) from None
    return rows


def _head(rows: list[Row], dialect: _Dialect, request: Request) -> Head:
    head = layout.find_head(rows, request, "line")
    # R writes no name above its row names. With commas, the extra field is more often a stray decimal comma.
    one_more = all(len(cells) == len(head.names) + 1 for _, cells in head.rows)
    if one_more and dialect.separator != "," and any(cells[-1].strip() for _, cells in head.rows):
        all_differ = len({cells[0] for _, cells in head.rows}) == len(head.rows)
        head.names[:0] = [""] if all_differ else []
    return head


def _parse_regular(data: Bytes, path: Path | None, sample: str, dialect: _Dialect, request: Request) -> Body | None:
    """Parse with Polars, or return None if the file has anything that Polars would read another way or pass over."""
    options, (separator, quote) = request.options, (dialect.separator, dialect.quote)
    unusual = dialect.escape or separator == " " or not f"{separator}{quote}".isascii()
    if unusual or f"{separator} {quote}" in sample or re.search("\r(?!\n)", sample):
        return None
    try:
        head = _head(_rows(sample, dialect, whole=False), dialect, request)
    except InputError:
        return None
    first, width = head.rows[0][0], len(head.rows[0][1])
    if options.skip_footer or any(line >= first for line in options.skip_lines):
        return None
    if width < len(head.names) or any(len(cells) != width for _, cells in head.rows):
        return None
    if not data[-3:].strip():
        data = data[:].rstrip(b"\r\n")

    sampled = list(zip(*(cells for _, cells in head.rows), strict=True))
    decimal, sure = _decimal_mark(sampled, separator, options)
    as_written = {fold(name) for name in request.named} | {
        fold(name) for name, column in request.reference.items() if not column.dtype.is_numeric()
    }
    types = [
        pl.String if not name or is_id_name(name) or fold(name) in as_written else _plain_type(cells, decimal, sure)
        for name, cells in zip(_sample_names(head, width), sampled, strict=True)
    ]
    source = path if path and isinstance(data, mmap.mmap) else data[:]
    frame = _parse(source, first, dialect, decimal, types, sampled)
    if (
        frame is not None
        and frame.height > len(head.rows)
        and (doubtful := _doubtful(frame, sampled, decimal, data, first))
    ):
        types = [pl.String if at in doubtful else type for at, type in enumerate(types)]
        frame = _parse(source, first, dialect, decimal, types, sampled)
    if frame is None or not _rows_are_whole(frame, data, first, dialect):
        return None
    columns = frame.get_columns()
    if not all(layout.blank(column).all() for column in columns[len(head.names) :]):
        return None

    def place(row: int) -> str:
        return f"line {first + row + _count_in_text(frame.head(row), chr(10))}"

    body = layout.finish(head, columns, place, request)
    body.parsed_decimal = decimal
    return body


def _sample_names(head: Head, width: int) -> list[str]:
    """Name each sampled column as it will be named, but for an unnamed index."""
    names = [name or f"v{at + 1}" for at, name in enumerate([*head.names, *[""] * (width - len(head.names))])]
    return [head.names[0], *names[1:]] if any(head.names) else names


def _decimal_mark(sampled: list[tuple[str, ...]], separator: str, options: FileOptions) -> tuple[str, bool]:
    """Return the sample's decimal mark, and whether it is sure enough to settle numbers such as 1.234."""
    if options.decimal not in (None, separator):
        return str(options.decimal), True
    shown = [mark for mark in ",." if any(_plain_type(cells, mark, False) == pl.Float64 for cells in sampled)]
    if shown[:1] == [","] and separator != ",":
        return ",", len(shown) == 1
    commas = any(re.search(r"(?m)^[-+]?[\d. ]+,\d+$", "\n".join(cells)) for cells in sampled)
    return ".", options.decimal is None and not commas and (separator != ";" or shown == ["."])


def _doubtful(frame: pl.DataFrame, sampled: list[tuple[str, ...]], decimal: str, data: Bytes, first: int) -> set[int]:
    """Return the columns of numbers in which Polars may have passed over something below the sample."""
    # With a decimal comma Polars still takes 1.234 for a fraction.
    points = decimal == "," and data.find(b".") >= 0 and _count_outside_text(".", frame, data, first) > 0
    doubtful = {at for at, type in enumerate(frame.dtypes) if points and type == pl.Float64}
    for at, column in enumerate(frame):
        lengths = {len(cell) for cell in sampled[at] if cell not in GAPS} if column.dtype == pl.Int64 else set()
        # Among integers of one length, a small one may be a code with a leading zero.
        if len(lengths) == 1 and (length := lengths.pop()) > 2 and (column < 10 ** (length - 1)).any():
            doubtful.add(at)
    return doubtful


def _plain_type(cells: Sequence[str], decimal: str, sure: bool) -> type[pl.DataType]:
    """Return the type that Polars can safely parse a column as, going by its first cells."""
    values = [cell for cell in cells if cell not in GAPS]
    text = "\n".join(values) + "\n"
    if re.fullmatch(r"(?:-?(?:[1-9][0-9]{0,17}|0[0-9]?)\n)+", text):
        return pl.Int64
    if re.fullmatch(rf"(?:-?[0-9]+(?:[{decimal}][0-9]+)?(?:[eE][-+]?[0-9]+)?\n)+", text):
        fractions = (cell for cell in values if decimal in cell)
        return pl.Float64 if any(sure or not re.match(EITHER_MARK, cell) for cell in fractions) else pl.String
    return pl.String


def _parse(
    source: bytes | Path,
    first: int,
    dialect: _Dialect,
    decimal: str,
    types: list[type[pl.DataType]],
    sampled: list[tuple[str, ...]],
) -> pl.DataFrame | None:
    """Parse the plain numbers as numbers. If later rows are not so plain, leave the integers as text, then all."""
    # Polars takes a list of gaps only for all columns at once, and among text NA may be a value.
    spelled = [sorted(GAPS.intersection(cells) - {""}) for cells in sampled]
    gap = next((gaps[0] for gaps, type in zip(spelled, types, strict=True) if gaps and type != pl.String), "NA")
    attempts = [tuple(type if type in kept else pl.String for type in types) for kept in _PARSED_TYPES]
    for attempt in dict.fromkeys(attempts):
        schema = {f"column_{at + 1}": type for at, type in enumerate(attempt)}
        try:
            return pl.read_csv(
                source,
                glob=False,
                has_header=False,
                skip_lines=first - 1,
                schema=schema,
                separator=dialect.separator,
                quote_char=dialect.quote,
                decimal_comma=decimal == ",",
                null_values={name: gap for name, type in schema.items() if type != pl.String} or None,
            )
        except pl.exceptions.PolarsError:
            continue
    return None


def _rows_are_whole(frame: pl.DataFrame, data: Bytes, first: int, dialect: _Dialect) -> bool:
    """Tell whether no row is empty or short, since Polars fills such rows with nulls."""
    last = frame.to_series(-1)
    empty = last.is_null() | (last.dtype == pl.String and last == "") if frame.width > 1 else layout.blank(last)
    if not empty.any():
        return True
    for column in sorted(frame, key=lambda column: column.dtype == pl.String):  # Numbers are quicker to check.
        if not (empty := empty & layout.blank(column)).any():
            break
    else:
        return False
    quoted = frame if dialect.quote and data.find(dialect.quote.encode()) >= 0 else frame.clear()
    return _count_outside_text(dialect.separator, quoted, data, first) == frame.height * (frame.width - 1)


def _count_outside_text(character: str, frame: pl.DataFrame, data: Bytes, first: int) -> int:
    """Count a character in the table's lines, but not where it is part of a text cell."""
    import numpy as np  # Several times quicker than bytes.count.

    start = 0
    for _ in range(first - 1):
        start = data.find(b"\n", start) + 1
    codes = np.frombuffer(data, np.uint8)
    found = sum(np.count_nonzero(codes[at : at + 2**18] == ord(character)) for at in range(start, len(data), 2**18))
    return int(found) - _count_in_text(frame, character)


def _count_in_text(frame: pl.DataFrame, character: str) -> int:
    counts = frame.select(pl.col(pl.String).str.count_matches(character, literal=True).sum())
    return sum(counts.row(0)) if counts.width else 0
