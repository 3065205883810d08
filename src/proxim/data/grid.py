"""The cells of a dense table: blocks of columns, and the place of each column in the table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from proxim.data.blocks import Block, Categories, Numbers
from proxim.data.cells import factorize
from proxim.data.exact import Array

Part = tuple[Array, Block]


def run_of(positions: Array) -> Any:
    """Return a slice for consecutive positions, since slicing copies nothing."""
    if len(positions) == 1 or (len(positions) and (positions[1:] - positions[:-1] == 1).all()):
        return slice(positions[0], positions[-1] + 1)
    return positions


@dataclass(slots=True)
class Grid:
    """`places` holds, for each column of the table, its block and its position there; None for one block in order."""

    blocks: list[Block]
    shape: tuple[int, ...]
    places: Array | None = None

    @classmethod
    def of_parts(cls, parts: list[Part], height: int) -> Grid:
        """Build from blocks, each with the table positions of its columns."""
        width = sum(len(positions) for positions, _ in parts)
        if len(parts) == 1:
            return cls([parts[0][1]], (height, width))
        places = np.empty((2, width), np.intp)
        for index, (positions, _) in enumerate(parts):
            places[0, positions] = index
            places[1, positions] = np.arange(len(positions))
        return cls([block for _, block in parts], (height, width), places)

    def parts(self, columns: Array) -> Iterator[Part]:
        """Yield the given columns block by block, each block with its positions within `columns`."""
        if not len(columns):
            return
        owners, offsets = (np.zeros_like(columns), columns) if self.places is None else self.places[:, columns]
        order = np.argsort(owners, kind="stable")
        for chosen in [order] if len(order) == 1 else np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
            yield chosen, self.blocks[owners[chosen[0]]][:, run_of(offsets[chosen])]

    def plain(self) -> Array | None:
        """Return the cells if they are one array of booleans or numbers, with nothing masked."""
        block = self.blocks[0] if self.places is None else None
        if isinstance(block, Numbers) and block.gaps is None and block.values.dtype.kind in "biuf":
            return block.values
        return None

    def column(self, position: int) -> Block:
        """Return one column."""
        return next(self.parts(np.array([position])))[1]

    def select(self, columns: Array) -> Grid:
        """Keep the given columns, without copying."""
        places = (np.zeros_like(columns), columns) if self.places is None else self.places[:, columns]
        return Grid(self.blocks, (self.shape[0], len(columns)), np.asarray(places))

    def __getitem__(self, rows: Array) -> Grid:
        return Grid([block[rows] for block in self.blocks], (len(rows), self.shape[1]), self.places)

    def transpose(self) -> Grid:
        """Swap rows and columns. Every column then has the one kind that can hold all the cells."""
        parts = list(self.parts(np.arange(self.shape[1])))
        blocks: list[Any] = [block for _, block in parts]
        if not all(isinstance(block, Numbers) for block in blocks):
            blocks = _shared_levels([block.categories() for block in blocks])
        elif len({block.values.dtype for block in blocks}) > 1:
            blocks = [_widened(block) for block in blocks]

        def turned(arrays: list[Array]) -> Array:
            if len(arrays) == 1:
                return arrays[0].T
            whole = np.empty(self.shape[::-1], np.result_type(*{array.dtype for array in arrays} or {np.dtype(float)}))
            for (positions, _), array in zip(parts, arrays, strict=True):
                whole[positions] = array.T
            return whole

        if blocks and isinstance(blocks[0], Categories):
            return Grid([replace(blocks[0], codes=turned([block.codes for block in blocks]))], self.shape[::-1])
        gaps = turned([b.missing() for b in blocks]) if any(block.gaps is not None for block in blocks) else None
        return Grid([Numbers(turned([block.values for block in blocks]), gaps)], self.shape[::-1])


def stacked(columns: Iterable[tuple[int, Block]]) -> list[Part]:
    """Join single columns of one number type into one block."""
    parts: list[Part] = []
    alike: dict[Any, dict[int, Numbers]] = defaultdict(dict)
    for position, block in columns:
        if isinstance(block, Numbers):
            alike[block.values.dtype][position] = block
        else:
            parts.append((np.array([position]), block))
    for group in alike.values():
        blocks = group.values()
        masked = any(block.gaps is not None for block in blocks)
        gaps = np.concatenate([block.missing().T for block in blocks]).T if masked else None
        parts.append((np.array(list(group)), Numbers(np.concatenate([block.values.T for block in blocks]).T, gaps)))
    return parts


def _widened(block: Numbers) -> Numbers:
    values, remainder = block.floats()
    if remainder is None:
        return Numbers(values.astype(np.float64, copy=False))
    from fractions import Fraction

    exact = np.frompyfunc(lambda value, rest: Fraction(value) + Fraction(rest) if rest else value, 2, 1)
    return Numbers(exact(values, remainder))


def _shared_levels(blocks: list[Categories]) -> list[Categories]:
    for block in blocks:
        if block.origin == "unreadable":
            return [replace(block, codes=np.zeros(other.shape, np.intp)) for other in blocks]
    if all(block.origin == blocks[0].origin and block.levels == blocks[0].levels for block in blocks):
        return blocks
    codes, levels = factorize(list(chain.from_iterable(block.levels for block in blocks)))
    recodings = np.split(codes, np.cumsum([len(block.levels) for block in blocks[:-1]]))
    return [Categories(block.spread(new, -1), levels) for block, new in zip(blocks, recodings, strict=True)]
