"""Read a matrix file in whichever format it is. The contents decide, so standard input works too."""

import io
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np

from proxim.errors import InputError
from proxim.files.atomic import AnyPath
from proxim.files.delimited_matrix import read_delimited
from proxim.files.phylip import read_phylip
from proxim.files.stored_matrix import StoredMatrix
from proxim.files.writer import FORMAT_VERSION, PARQUET_KEY


def read_stored(path: AnyPath, encoding: str | None = None) -> StoredMatrix:
    """Read a file, or standard input for "-". A foreign Parquet table is returned as a data frame in `values`."""
    file = Path(os.path.expanduser(path))
    try:
        if path != "-" and file.is_dir():
            from proxim.files.zarr_matrix import read_zarr

            return read_zarr(file)
        if path != "-" and file.is_file():
            with file.open("rb") as opened:
                start = opened.read(6)
            source: Path | bytes = file
        else:
            source = sys.stdin.buffer.read() if path == "-" else file.read_bytes()
            start = source[:6]
        if start == b"\x93NUMPY":
            return _read_npy(source)
        if start.startswith(b"PAR1\x15") or file.suffix.lower() == ".parquet":
            return _read_parquet(source)
        return _read_text(source if isinstance(source, bytes) else source.read_bytes(), file.suffix.lower(), encoding)
    except OSError as error:
        raise InputError(f"{error.strerror or error}. Check the path.") from None


def _read_npy(source: Path | bytes) -> StoredMatrix:
    try:
        return StoredMatrix(np.load(io.BytesIO(source)) if isinstance(source, bytes) else np.load(source, "r"))
    except Exception as error:  # A damaged header fails in whichever of Python's parsers meets it first.
        raise InputError(f"It is a damaged .npy file, or holds no numbers ({error}). Save it again.") from None


def _read_parquet(source: Path | bytes) -> StoredMatrix:
    import polars as pl

    try:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            metadata = pl.read_parquet_metadata(file)
            file.seek(0)
            frame = pl.read_parquet(file)
        if PARQUET_KEY not in metadata:
            # pandas stores its index as the last column.
            index = [
                name
                for name in json.loads(metadata.get("pandas", "{}")).get("index_columns", [])
                if name in frame.columns
            ]
            return StoredMatrix(frame.select(*map(frame.get_column, index), *frame.drop(index)) if index else frame)
        return _own_parquet(frame, json.loads(metadata[PARQUET_KEY]))
    except InputError:
        raise
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        OSError,
        ValueError,
        LookupError,
        TypeError,
    ) as error:
        raise InputError(f"It is a damaged Parquet file ({error}). Save it again.") from None


def _own_parquet(frame: Any, facts: dict[str, Any]) -> StoredMatrix:
    if facts["format_version"] > FORMAT_VERSION:
        raise InputError(f"It has format version {facts['format_version']}. Upgrade proxim to read it.")
    if "column_labels" not in facts:
        raise InputError("It holds pairs, neighbors or groups, not a matrix. Read it as a table.")
    rows, columns, cells = frame[:, 0].to_list(), facts["column_labels"], frame[:, 1:]
    if cells.width == 1 and cells.dtypes[0].is_nested():
        cells = cells.to_series()
    values = cells.to_numpy().reshape(len(rows), len(columns)) if columns else np.empty((len(rows), 0))
    # JSON turns dates into text.
    columns = rows if list(map(str, rows)) == columns != rows and not isinstance(rows[0], int | float) else columns
    bounds = facts["bounds"] and (float(facts["bounds"][0]), float(facts["bounds"][1]))
    return StoredMatrix(values, rows, columns, facts["kind"], facts["measure"], bounds)


def _decode(content: bytes, encoding: str | None) -> str:
    try:
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        if encoding:
            raise InputError(
                f"It cannot be read as {encoding} ({error}). Name its encoding, or save it as UTF-8."
            ) from None
    import chardet

    return _decode(content, chardet.detect(content)["encoding"] or "utf-8")


def _read_text(content: bytes, extension: str, encoding: str | None) -> StoredMatrix:
    if content.startswith(b"PK\x03\x04"):
        raise InputError("It is a workbook or an archive. Save the matrix as CSV.")
    text = _decode(content, encoding)
    if "\0" in text:
        raise InputError("It is not text, Parquet or .npy. Save the matrix as CSV.")
    if not text.strip():
        raise InputError("There is no matrix in it: it is empty.")
    lines = io.StringIO(text, newline="").readlines()
    # A count alone on the first line, and then a name or several words on the second.
    counted = re.match(r"\s*[1-9]\d*[ \t]*[\r\n]\s*([^\W\d]|\S+[ \t]+\S|\d+\s*[\r\n]\s*\S+[ \t]+\S)", text)
    empty_corner = text.startswith("\t") and (extension == ".tsv" or all(line.count("\t") == 1 for line in lines))
    correlations = re.match(r"\s*1[ \t]*[\r\n]\s*[-+.\d]+[ \t]+1\b", text)  # a lower triangle, not one row
    if (counted and not empty_corner and not correlations) or extension in (".phy", ".phylip"):
        return read_phylip(lines)
    return read_delimited(lines, quoted=extension != ".lsmat")
