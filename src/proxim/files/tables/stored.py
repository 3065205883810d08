"""Formats that store their own types: Parquet, SPSS, .npy and sparse .npz. Nothing is ever unpickled."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from proxim.errors import InputError, import_extra
from proxim.files.conventions import fold, is_id_name
from proxim.files.tables.request import Body, Request


@contextmanager
def damaged(format: str) -> Iterator[None]:
    """Report whatever a format's library raises on a broken file as bad input."""
    try:
        yield
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:
        raise InputError(f"This is not a readable {format} file: {str(error).partition(chr(10))[0]}") from error


def read_npy(source: Path | io.BytesIO) -> Any:
    """Return an array, mapped into memory if it is in a file."""
    import numpy as np

    with damaged(".npy"):
        return np.load(source, mmap_mode="r" if isinstance(source, Path) else None, allow_pickle=False)


def read_npz(data: bytes) -> Any:
    """Return the sparse array that `scipy.sparse.save_npz` wrote."""
    from scipy import sparse

    with damaged("sparse .npz"):
        array = sparse.load_npz(io.BytesIO(data))
        if hasattr(array, "check_format"):
            array.check_format(full_check=True)  # Loading alone lets indices point outside the array.
        return sparse.csr_array(array)


def index_first(names: list[str], file: Any) -> list[str]:
    """Return the names of a Parquet file's columns, starting with those that were pandas' index."""
    saved = json.loads(pl.read_parquet_metadata(file).get("pandas", "{}"))
    index = ["__index_level_0__", *saved.get("index_columns", [])]
    return sorted(names, key=lambda name: name not in index)


def read_parquet(data: bytes) -> Body:
    """Return a Parquet file's columns, with pandas' index first."""
    with damaged("Parquet"):
        frame = pl.read_parquet(data)
        columns = [frame[name] for name in index_first(frame.columns, io.BytesIO(data))]
    if not columns:
        raise InputError("The file has no columns.")
    return Body([column.name for column in columns], columns, typed=True)


def read_spss(data: bytes, request: Request) -> Body:
    """Return a .sav file's variables, typed by their measurement levels, value labels and missing codes."""
    pyreadstat = import_extra("pyreadstat", "formats")
    with damaged("SPSS"):
        frame, meta = pyreadstat.read_sav(
            io.BytesIO(data), output_format="polars", user_missing=True, encoding=request.options.encoding
        )
    declared = {fold(name): kind for name, kind in request.types.items()}
    columns = []
    for column in frame:
        name = column.name
        labels = meta.variable_value_labels.get(name, {})
        for gap in meta.missing_ranges.get(name, []):
            column = pl.select(
                pl.when(~column.is_between(pl.lit(gap["lo"]), pl.lit(gap["hi"]))).then(column)
            ).to_series()
            labels = {code: label for code, label in labels.items() if not gap["lo"] <= code <= gap["hi"]}
        level = meta.variable_measure.get(name)
        if level not in ("nominal", "ordinal", "scale"):
            level = "nominal" if labels and set(column.drop_nulls().unique()) <= labels.keys() else "scale"
        as_stored = declared.get(fold(name)) in ("numeric", "log") or (is_id_name(name) and not labels)
        if level != "scale" and not as_stored and not column.dtype.is_temporal():
            if column.dtype.is_numeric() and not labels and level == "nominal":
                request.notes.append(f"column {name!r} holds numbers, but is nominal in SPSS")
            column = _labelled(column, labels, ordered=level == "ordinal")
        columns.append(column)
    return Body(list(frame.columns), columns, typed=True)


def _labelled(codes: pl.Series, labels: dict[Any, str], *, ordered: bool) -> pl.Series:
    """Replace codes by their labels. A code without a label of its own is kept apart by its number."""
    uses = Counter(map(fold, labels.values()))
    names = {}
    for code in sorted({*codes.drop_nulls().unique(), *labels} - {""}):
        label, number = labels.get(code), str(code).removesuffix(".0")
        names[code] = number if not label else label if uses[fold(label)] == 1 else f"{label} ({number})"
    if not names:
        return codes
    dtype = pl.Enum(list(dict.fromkeys(names.values()))) if ordered else pl.String
    return codes.replace_strict(names, default=None, return_dtype=pl.String).cast(dtype)
