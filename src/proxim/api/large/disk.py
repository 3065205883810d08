"""Minding the system while large files are written or mapped: free space, and pages in memory."""

from __future__ import annotations

import mmap
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.api.storage import file_of
from proxim.errors import InputError


def require_disk(path: Any, size: int) -> None:
    """Raise an InputError if about `size` bytes are not free beside a path. None is a stream."""
    folder = None if path is None else Path(os.path.realpath(os.path.expanduser(path))).parent
    if folder and folder.is_dir() and size > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"Writing {path} needs about {size / 1e9:,.1f} GB of disk space, and {free / 1e9:,.1f} GB is free. "
            'Choose another disk, or ask for less: fewer neighbors, pairs, condensed or dtype="float32".'
        )


def require_disk_for_map(array: NDArray[Any]) -> None:
    """A new memory map has no space on disk yet, and the system ends a process that then finds none."""
    if (path := file_of(array)) and os.path.exists(path):
        require_disk(path, array.nbytes - 512 * getattr(os.stat(path), "st_blocks", array.nbytes))


def release_pages(*arrays: Any) -> None:
    """Hand memory maps' pages back to the system, which otherwise counts them against this process."""
    for array in arrays:
        is_shared = getattr(array, "mode", None) in ("r", "r+", "w+")  # any other map would lose its changes
        while isinstance(array, np.ndarray):
            array = array.base
        if is_shared and isinstance(array, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            array.madvise(mmap.MADV_DONTNEED)
