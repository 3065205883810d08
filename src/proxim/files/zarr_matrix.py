"""A matrix as a Zarr group, written tile by tile and able to resume. docs/large-data.md gives the layout.

The group is built beside its path, as NAME.partial, and takes the name only when it is complete.
"""

from __future__ import annotations

import hashlib
import json
import math
import os
import shutil
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.errors import InputError, import_extra
from proxim.files.atomic import AnyPath, atomic_file
from proxim.files.frames import label_series, label_text
from proxim.files.matrix_writers import MatrixHeader
from proxim.files.stored_matrix import StoredMatrix

ZARR_VERSION = 1
_CHUNK_CELLS = 2**17  # the least that a reader of one value must load
_PROGRESS = "progress.json"


def _facts(folder: Path) -> dict[str, Any] | None:
    """What proxim recorded in a group, or None if the folder is not one of ours."""
    try:
        return dict(json.loads((folder / "zarr.json").read_bytes())["attributes"]["proxim"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _storable(labels: NDArray[Any]) -> NDArray[Any]:
    """Numbers as they are, and anything else as text."""
    series = label_series(labels)
    if series.dtype.is_numeric() and not series.has_nulls():
        return series.to_numpy()
    return np.array([label_text(label) for label in labels.tolist()], np.dtypes.StringDType())


class ZarrJob:
    """Tiles are recorded in a fixed order, so one count says where to resume. Each tile is a shard of its own."""

    def __init__(self, path: AnyPath, header: MatrixHeader, symmetric: bool, tile: tuple[int, int], job: str) -> None:
        """`job` is a digest of what the values depend on. Nothing is written yet."""
        self._zarr = import_extra("zarr", "dask")
        self._path, self._header, self._tile = Path(os.path.realpath(os.path.expanduser(path))), header, tile
        self._partial, self._earlier = Path(f"{self._path}.partial"), Path(f"{self._path}.replaced")
        self._labels = {"row_labels": _storable(header.row_labels), "column_labels": _storable(header.column_labels)}
        identity = job, tile, header.dtype.name, [labels.tolist() for labels in self._labels.values()]
        self._facts = {
            "format_version": ZARR_VERSION,
            "kind": header.kind,
            "measure": header.measure,
            "bounds": header.bounds and [repr(float(end)) for end in header.bounds],  # JSON has no infinity
            "symmetric": symmetric,
            "job": hashlib.sha256(repr(identity).encode()).hexdigest(),
            "complete": False,
        }
        if not (self._path.parent.is_dir() and os.access(self._path.parent, os.W_OK)):
            raise InputError(f"Cannot write {path}. Choose a folder that exists and is writable.")
        for folder in (self._path, self._partial, self._earlier):
            if folder.exists() and _facts(folder) is None and (folder.is_file() or any(folder.iterdir())):
                raise InputError(f"{folder} is not a matrix that proxim wrote, so it stays. Choose another name.")
        self.tiles_done, self.undefined = 0, [0, 0]
        self._resumes = (self._partial / _PROGRESS).exists()
        if self._resumes:
            if (_facts(self._partial) or {}) | {"complete": False} != self._facts:
                raise InputError(
                    f"{self._partial} holds an unfinished job with other inputs or options. "
                    "Repeat that job to finish it, delete that folder, or choose another name."
                )
            self.tiles_done, *self.undefined = json.loads((self._partial / _PROGRESS).read_bytes())

    def bytes_to_write(self) -> int:
        size = len(self._header.row_labels) * len(self._header.column_labels) * self._header.dtype.itemsize
        return size - sum(file.stat().st_size for file in self._partial.glob("values/c/*/*"))

    def open(self) -> Callable[[int, int, NDArray[Any]], None]:
        """Return the function that writes a tile at a row and column. It can be sent to other processes."""
        if not self._resumes:
            group = self._zarr.create_group(self._partial, overwrite=True, attributes={"proxim": self._facts})
            for name, labels in self._labels.items():
                group.create_array(name, shape=labels.shape, dtype=labels.dtype)[:] = labels
            height, width = (max(1, side) for side in self._tile)
            fitting = [rows for rows in range(1, 1 + max(1, _CHUNK_CELLS // width)) if not height % rows]
            group.create_array(
                "values",
                shape=[len(labels) for labels in self._labels.values()],
                dtype=self._header.dtype,
                shards=(height, width),
                chunks=(fitting[-1] if fitting[-1] * width * 16 > _CHUNK_CELLS else height, width),
                compressors=None,
                fill_value=math.nan,
                dimension_names=("row", "column"),
            )
            self._save_progress()
        return partial(_write_tile, self._partial, self._facts["job"])

    def record_tile(self, undefined: list[int]) -> None:
        """Note that the next tile is written, and its counts of NaN."""
        self.tiles_done += 1
        self.undefined = [a + b for a, b in zip(self.undefined, undefined, strict=True)]
        self._save_progress()

    def _save_progress(self) -> None:
        with atomic_file(self._partial / _PROGRESS) as file:
            file.write(json.dumps([self.tiles_done, *self.undefined]).encode())

    def finish(self) -> Any:
        """Put the group in its place, and return its values."""
        self._zarr.open_group(self._partial, mode="r+").attrs["proxim"] = self._facts | {"complete": True}
        # A folder cannot replace another in one step, so the earlier result steps aside, whole, until then.
        if self._path.exists():
            _discard(self._earlier)
            self._path.rename(self._earlier)
        self._partial.rename(self._path)
        (self._path / _PROGRESS).unlink()
        _discard(self._earlier)
        return self._zarr.open_array(self._path / "values", mode="r")


def save_zarr(path: AnyPath, header: MatrixHeader, symmetric: bool, bands: Iterable[NDArray[Any]]) -> None:
    """Write a finished matrix from bands of one height. Every band is written, so nothing needs to resume."""
    bands = iter(bands)
    first = next(bands, np.empty((0, len(header.column_labels))))
    job = ZarrJob(path, header, symmetric, first.shape, "saved")
    try:
        put = job.open()
        for at, band in enumerate(chain([first], bands)):
            put(at * len(first), 0, band)
    except BaseException:
        _discard(job._partial)
        raise
    job.finish()


def _write_tile(folder: Path, job: Any, row: int, column: int, values: NDArray[Any]) -> None:
    # A worker with a disk of its own would otherwise write there, and a straggler into the next job's group.
    if (_facts(folder) or {}).get("job") != job:
        raise InputError(f"{folder} has gone, or a worker cannot see it. Write to a folder that all workers share.")
    array = import_extra("zarr", "dask").open_array(folder / "values", mode="r+")
    array[row : row + values.shape[0], column : column + values.shape[1]] = values


def _discard(folder: Path) -> None:
    if folder.exists():
        (folder / "zarr.json").unlink(missing_ok=True)  # first, so that a half-deleted group is no result
        shutil.rmtree(folder)


def read_zarr(path: AnyPath) -> StoredMatrix:
    """Open a complete matrix. Its values stay on disk, as a Zarr array."""
    facts = _facts(folder := Path(path).expanduser())
    if facts is None:
        raise InputError("It is not a Zarr matrix that proxim wrote. Open it with zarr, and pass it to proxim.Matrix.")
    if facts["format_version"] > ZARR_VERSION:
        raise InputError(f"It has format version {facts['format_version']}. Upgrade proxim to read it.")
    if not facts["complete"]:
        raise InputError("It is unfinished. Repeat the job that was writing it, which resumes.")
    group = import_extra("zarr", "dask").open_group(folder.absolute(), mode="r")
    labels = group["row_labels"][:].tolist(), group["column_labels"][:].tolist()
    bounds = facts["bounds"] and (float(facts["bounds"][0]), float(facts["bounds"][1]))
    return StoredMatrix(group["values"], *labels, facts["kind"], facts["measure"], bounds)
