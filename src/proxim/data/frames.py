"""Read data frames. Columns of one number type are taken in one step, so that width costs little.

narwhals recognises and collects any frame. pandas and Polars are then read through their own interfaces, because
a schema built column by column would cost more than the data; all other frames go through Polars.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from proxim.data.blocks import Block, Categories, Numbers, renumber
from proxim.data.cells import from_array, from_cells
from proxim.data.grid import Grid, Part, stacked
from proxim.data.names import is_default_index, refuse_repeats
from proxim.data.table import Table


def read_frame(data: Any) -> Table | None:
    """Read a data frame of any library, or return None for anything else."""
    if _is(data, "pandas", "DataFrame"):
        return _read_pandas(data)
    if _is(data, "polars", "DataFrame"):
        return _read_polars(data)
    if _is(data, "pyarrow", "Table") or _is(data, "pyarrow", "RecordBatch"):
        return _read_polars(_arrow_to_polars(data))
    if _is(data, "pandas", "Series") or _is(data, "polars", "Series"):
        return None
    import narwhals.stable.v2 as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        return read_frame(frame.collect().to_native())
    if isinstance(frame, nw.DataFrame):
        return read_frame(frame.to_pandas() if frame.implementation.is_pandas_like() else frame.to_polars())
    return None


def read_series(data: Any) -> Block | None:
    """Read a pandas, Polars or Arrow column, or return None for anything else."""
    if _is(data, "polars", "Series"):
        return _polars_column(data)
    if _is(data, "pyarrow", "Array") or _is(data, "pyarrow", "ChunkedArray"):
        return _polars_column(_arrow_to_polars(sys.modules["pyarrow"].table({"column": data})).to_series())
    if _is(data, "pandas", "Series"):
        return _pandas_column(data)
    return read_series(sys.modules["pandas"].Series(data)) if _is(data, "pandas", "Categorical") else None


def _is(data: Any, library: str, name: str) -> bool:
    return isinstance(data, getattr(sys.modules.get(library), name, ()))


def _grouped(keys: Iterable[Any]) -> dict[Any, list[int]]:
    groups = defaultdict(list)
    for position, key in enumerate(keys):
        groups[key].append(position)
    return groups


def _read_pandas(frame: Any) -> Table:
    counted = is_default_index(frame.columns)
    names = range(frame.shape[1]) if counted else frame.columns.tolist()
    refuse_repeats(names)
    parts: list[Part] = []
    others = []
    plain = (dtype if isinstance(dtype, np.dtype) and dtype.kind in "biufMm" else "" for dtype in frame.dtypes.tolist())
    for dtype, positions in _grouped(plain).items():
        if isinstance(dtype, str):
            others = positions
        else:
            alike = frame if len(positions) == len(names) else frame.take(positions, axis=1)
            parts.append((np.array(positions), Numbers(alike.to_numpy())))
    if others:
        parts += stacked(
            zip(others, (_pandas_column(column) for _, column in frame.take(others, axis=1).items()), strict=True)
        )
    labels = None if is_default_index(frame.index) else frame.index.to_numpy()
    return Table(Grid.of_parts(parts, len(frame)), "frame", labels, names)


def _pandas_column(series: Any) -> Block:
    pd = sys.modules["pandas"]
    dtype, array = series.dtype, series.array
    if isinstance(dtype, pd.CategoricalDtype):
        return Categories(
            array.codes[:, None], dtype.categories.tolist(), "ordered" if dtype.ordered else "categorical"
        )
    # pandas' own wrapping costs as much as the work. Older Arrow cannot combine the chunks of an empty dictionary.
    if isinstance(dtype, pd.StringDtype) and dtype.storage != "python" and len(array):
        coded = array.__arrow_array__().dictionary_encode().combine_chunks()
        indices = coded.indices.fill_null(-1) if coded.null_count else coded.indices
        return Categories(indices.to_numpy()[:, None], coded.dictionary.to_pylist())
    if isinstance(dtype, pd.StringDtype) or (
        dtype == np.dtype(object) and pd.api.types.infer_dtype(series) == "string"
    ):
        codes, levels = array.factorize()
        return Categories(codes[:, None], np.asarray(levels, object).tolist())
    if isinstance(dtype, pd.ArrowDtype):
        return read_series(array.__arrow_array__()) or from_cells(series.tolist())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return from_array(np.asarray(array.tz_convert(None)))
    if isinstance(dtype, pd.PeriodDtype):
        return from_array(np.asarray(array.to_timestamp()))
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        return _with_gaps(array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0)), array.isna())
    return from_array(np.asarray(array))


def _with_gaps(values: Any, gaps: Any) -> Numbers:
    return Numbers(values[:, None], gaps[:, None] if gaps.any() else None)


def _arrow_to_polars(table: Any) -> Any:
    import polars as pl

    refuse_repeats(table.column_names)
    frame = pl.DataFrame(table)
    for name, arrow_type in zip(table.column_names, table.schema.types, strict=True):
        if getattr(arrow_type, "ordered", False):  # Polars would forget the order of the levels
            column = table[name].combine_chunks() if hasattr(table[name], "chunks") else table[name]
            levels = pl.Series(column.dictionary).drop_nulls()
            cells = pl.Series(name, column.dictionary_decode())
            if levels.dtype == pl.String:
                frame = frame.with_columns(cells.cast(pl.Enum(levels)))
            else:
                frame = frame.with_columns(cells.cast(pl.String).cast(pl.Enum(levels.cast(pl.String))))
    return frame


def _read_polars(frame: Any) -> Table:
    import polars as pl

    floats = {pl.Float32, pl.Float64}
    whole = {pl.Boolean, pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64}
    parts: list[Part] = []
    others = []
    for dtype, positions in _grouped(map(type, frame.dtypes)).items():
        if dtype in floats | whole:
            values = (frame if len(positions) == frame.width else frame[:, positions]).to_numpy()
            if dtype in floats or values.dtype.kind in "biu":  # nulls turn integers into floats, which may round
                parts.append((np.array(positions), Numbers(values)))
                continue
        if dtype == pl.String:  # One cast of them all runs on every core.
            texts = frame[:, positions]
            blocks = map(_polars_text, texts, texts.select(pl.all().cast(pl.Categorical).to_physical()))
            parts += stacked(zip(positions, blocks, strict=True))
        else:
            others += positions
    parts += stacked((position, _polars_column(frame.to_series(position))) for position in sorted(others))
    return Table(Grid.of_parts(parts, frame.height), "frame", None, frame.columns)


def _polars_text(series: Any, coded: Any) -> Categories:
    """Number the values of one column. Polars' own codes are shared by every categorical column in the process."""
    if not series.has_nulls():
        codes, examples = renumber(coded.to_numpy())
        return Categories(codes[:, None], series[examples].to_list())
    known = _polars_text(series.drop_nulls(), coded.drop_nulls())
    codes = np.full((len(series), 1), -1)
    codes[series.is_not_null().to_numpy()] = known.codes
    return replace(known, codes=codes)


def _polars_column(series: Any) -> Block:
    import polars as pl

    dtype = series.dtype
    if dtype == pl.Enum:
        codes = series.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return Categories(codes[:, None], dtype.categories.to_list(), "ordered")
    if dtype in (pl.String, pl.Categorical):
        block = _polars_text(series, series.cast(pl.Categorical).to_physical())
        return block if dtype == pl.String else replace(block, origin="categorical")
    if dtype == pl.Boolean or (dtype.is_integer() and not str(dtype).endswith("128")):
        return _with_gaps(series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy())
    if dtype.is_float() or dtype in (pl.Date, pl.Datetime, pl.Duration):
        return from_array(series.to_numpy())
    return from_cells(series.to_list())
