"""Rows that are stored elsewhere, read a run at a time as an array or a data frame.

base        what every source does
arrays      memory maps, Zarr arrays and .npy files
parquet     Parquet files
partitions  Dask collections
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np

from proxim.api import storage
from proxim.api.large.sources.arrays import MappedSource, NpySource, ZarrSource
from proxim.api.large.sources.base import Source
from proxim.api.large.sources.parquet import ParquetSource
from proxim.api.large.sources.partitions import DaskSource
from proxim.api.large.tasks import Runner
from proxim.api.pipeline import Pipeline
from proxim.data import Table
from proxim.errors import InputError, import_extra

__all__ = ["Source", "open_source"]


def open_source(data: Any, runner: Runner, id: Any, between: str, like: Pipeline | None = None) -> Source | Table:
    """Open what `is_stored` recognises, or load it if it is small. A query is labelled `like` the reference."""
    if isinstance(data, np.memmap):
        source: Source = MappedSource(data)
    elif isinstance(data, str | os.PathLike):
        source = _open_path(Path(data).expanduser().absolute())
    else:
        source = DaskSource(data, runner) if hasattr(data, "to_delayed") else ZarrSource(data)
    if like is not None and like.encoder.layout.id_column in (source.names or ()):
        id = like.encoder.layout.id_column
    source.find_labels(runner, id)
    is_small = source.count * source.width <= storage.LOADED_CELLS and not isinstance(source, DaskSource)
    return source.whole(runner, between) if is_small or between == "columns" else source


def _open_path(path: Path) -> Source:
    from proxim.files.tables.stored import damaged

    if not path.exists():
        raise InputError(f"Cannot read {path}: there is no such file. Check the path.")
    with damaged(extension := path.suffix.lower()):
        if extension == ".zarr":
            return ZarrSource(import_extra("zarr", "dask").open(path, mode="r"))
        return NpySource(path) if extension == ".npy" else ParquetSource(path)
