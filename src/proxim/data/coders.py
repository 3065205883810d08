"""Coders: each holds what was learnt about some columns, and turns a block of them into numbers."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from proxim.data.blocks import Block, Categories, CellError, Numbers
from proxim.data.cells import from_cells, is_gap, kind_of
from proxim.data.exact import EXACT_INTEGERS, Array, Split
from proxim.data.names import show_some
from proxim.files.conventions import fold

# Values that the reference lacks, numbered as they are met. Two tables encoded as a pair share one of these.
Unseen = dict[Any, int]

_NUMERAL = re.compile(r"\s*[+-]?(?:(\d{1,300})|(?:\d+\.\d*|\.\d+|\d+)(?:[eE][+-]?\d+)?)\s*", re.ASCII)
TRUTH: dict[Any, bool] = {
    **dict.fromkeys([1, "true", "t", "yes", "y"], True),
    **dict.fromkeys([0, "false", "f", "no", "n"], False),
}
_NOUNS = {"number": "numbers", "date": "dates", "duration": "durations"}


def parse_number(text: str) -> int | float | None:
    """Read a plain numeral, or return None."""
    match = _NUMERAL.fullmatch(text) if len(text) < 400 else None
    return None if match is None else int(text) if match[1] else float(text)


def quantity_of(block: Numbers) -> str:
    """Say whether a block holds a "number", a "date" or a "duration"."""
    return {"M": "date", "m": "duration"}.get(block.values.dtype.kind, "number")


class Coder:
    """Turns a block into floats or booleans, and their remainder. It never writes to the block."""

    __slots__ = ()

    def __call__(self, block: Block, unseen: Unseen) -> Split:
        raise NotImplementedError

    def of_columns(self, columns: Array) -> Coder:
        """Narrow the coder to some of the columns that it learnt from."""
        return self


@dataclass(frozen=True, slots=True)
class Quantity(Coder):
    """Numbers as they are; dates (since 1970, UTC) and durations in seconds."""

    kind: str = "number"

    def __call__(self, block: Block, unseen: Unseen) -> Split:
        if isinstance(block, Categories):
            block = self._parsed(block)
        if quantity_of(block) != self.kind and not (gaps := block.missing()).all():
            raise CellError(~gaps, self._complaint())
        return block.floats()

    def _parsed(self, block: Categories) -> Numbers:
        levels = [self._parse(level) for level in block.levels]
        faulty = [not is_gap(level) and self._kind(level) != self.kind for level in levels]
        block.refuse(faulty, self._complaint())
        column = from_cells([None if fault else level for level, fault in zip(levels, faulty, strict=True)] + [None])
        assert isinstance(column, Numbers)
        return column[block.codes, 0]

    def _parse(self, cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        if not cell.strip():
            return None
        if self.kind == "date":
            try:
                return dt.datetime.fromisoformat(cell.strip())
            except ValueError:
                return cell
        number = parse_number(cell)
        return cell if number is None else number

    @staticmethod
    def _kind(cell: Any) -> str:
        return kind_of(type(cell)).replace("boolean", "number")

    def _complaint(self) -> str:
        return f"does not belong in a column of {_NOUNS[self.kind]}. Mend it, or change the column's type with `types`."


@dataclass(frozen=True, slots=True)
class Log(Coder):
    """Natural logarithms."""

    source: Quantity

    def __call__(self, block: Block, unseen: Unseen) -> Split:
        return np.log(_positive(self.source(block, unseen)[0]), dtype=np.float64), None


@dataclass(frozen=True)
class Nominal(Coder):
    """A whole number for each category. Those unseen in the reference continue the count."""

    levels: Sequence[Any]

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return dict(zip(self.levels, range(len(self.levels)), strict=True))

    def _known(self, block: Categories) -> Array:
        if block.levels is self.levels:
            return np.arange(len(self.levels))
        codes = np.fromiter(map(self._codes.get, block.levels, repeat(-1)), np.intp, len(block.levels))
        # A file or a command line gives "2" where the other table has 2, and "yes" where it has True.
        for position in np.flatnonzero(codes < 0).tolist():
            level = block.levels[position]
            if isinstance(level, str) != self._textual:
                codes[position] = self._codes.get(self._twin(level), -1)
        return codes

    def _twin(self, level: Any) -> Any:
        if isinstance(level, str):
            return TRUTH.get(fold(level)) if self._boolean else parse_number(level)
        if isinstance(level, bool):
            return next((word for word in self.levels if TRUTH.get(fold(str(word))) is level), None)
        return _numeral(level)

    @cached_property
    def _boolean(self) -> bool:
        return all(isinstance(level, bool) for level in self.levels)

    @cached_property
    def _textual(self) -> bool:
        return any(isinstance(level, str) for level in self.levels)

    def __call__(self, block: Block, unseen: Unseen) -> Split:
        block = block.categories()
        codes = self._known(block)
        for position in np.flatnonzero(codes < 0).tolist():
            codes[position] = len(self.levels) + unseen.setdefault(block.levels[position], len(unseen))
        return block.spread(codes), None


def _numeral(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


@dataclass(frozen=True)
class Levels(Nominal):
    """The position among ordered levels, divided by `steps`."""

    steps: int = 1

    def __call__(self, block: Block, unseen: Unseen) -> Split:
        block = block.categories()
        codes = self._known(block)
        if (codes < 0).any():
            folded = [fold(level) if isinstance(level, str) else None for level in self.levels]
            loose = {level: code for code, level in enumerate(folded)} if len(set(folded)) == len(folded) else {}
            for position in np.flatnonzero(codes < 0).tolist():
                codes[position] = loose.get(fold(str(block.levels[position])), -1)
            block.refuse(codes < 0, f"is not among the levels {show_some(self.levels)}. Mend it, or add it in `types`.")
        return block.spread(codes / self.steps), None


@dataclass(frozen=True, slots=True)
class Identity(Coder):
    """Numbers as their own category codes. A value that is no float gets a stand-in, far from any real data."""

    def __call__(self, block: Block, unseen: Unseen) -> Split:
        if isinstance(block, Numbers) and quantity_of(block) == "number":
            values, remainder = block.floats()
            if remainder is None:
                return values, None
        block = block.categories()
        return block.spread([self._code(level, unseen) for level in block.levels]), None

    @staticmethod
    def _code(level: Any, unseen: Unseen) -> float:
        number: Any = TRUTH.get(fold(level), parse_number(level)) if isinstance(level, str) else level
        if kind_of(type(number)) in ("number", "boolean") and abs(number) < 1e308 and float(number) == number:
            return float(number)
        return -np.pi * 2.0**900 * (1 + unseen.setdefault(level, len(unseen)) * 4 / EXACT_INTEGERS)


@dataclass(frozen=True, slots=True)
class Ranks(Coder):
    """The position among one column's distinct values; in between and beyond, the nearest step is continued.

    A value and its remainder form one complex key, because NumPy sorts those by real and then imaginary part.
    """

    source: Quantity
    keys: Array
    steps: int

    @classmethod
    def learn(cls, source: Quantity, block: Block, *, scaled: bool) -> Ranks:
        """Learn from one column. `scaled` makes the ranks span 0 to 1."""
        keys = cls._keys(source(block, {}))
        keys = np.unique(keys[~np.isnan(keys)])
        return cls(source, keys, max(len(keys) - 1, 1) if scaled else 1)

    @staticmethod
    def _keys(numbers: Split) -> Array:
        values = finite(numbers[0]).astype(np.float64)
        return values if numbers[1] is None else values + 1j * numbers[1]

    def __call__(self, block: Block, unseen: Unseen) -> Split:
        keys = self._keys(self.source(block, unseen))
        if len(self.keys) < 2:
            return np.where(np.isnan(keys), np.nan, keys != self.keys[0] if len(self.keys) else np.nan), None
        below = np.clip(np.searchsorted(self.keys, keys, "right") - 1, 0, len(self.keys) - 2)
        shrink = shrink_factors(self.keys[0].real, self.keys[-1].real)
        low = self.keys[below] * shrink
        with np.errstate(over="ignore"):
            rise, step = keys * shrink - low, self.keys[below + 1] * shrink - low
            return bounded((below + (rise.real + rise.imag) / (step.real + step.imag)) / self.steps), None


@dataclass(frozen=True, slots=True)
class Scaled(Coder):
    """(value - minimum) / range of the reference, on a log scale if `log`.

    Subtracting `origin`, the rounded minimum, comes first: a large offset then costs no accuracy.
    """

    source: Quantity
    log: bool
    origin: Array
    shrink: Array
    low: Array
    span: Array

    @classmethod
    def learn(cls, source: Quantity, block: Block, *, log: bool) -> tuple[Scaled, Array]:
        """Learn each column's range. Return the coder and the encoded block."""
        numbers = source(block, {})
        origin, top = _extremes(numbers[0])
        if np.isinf(origin).any() or np.isinf(top).any():
            finite(numbers[0])
        shrink = shrink_factors(origin, top)
        offsets = _offsets(numbers, origin, shrink, log)
        if log or numbers[1] is not None:
            low, high = _extremes(offsets)
        else:
            low, high = np.zeros_like(origin), top * shrink - origin * shrink
        coder = cls(source, log, origin, shrink, low, high - low)
        return coder, coder._scale(offsets)

    def of_columns(self, columns: Array) -> Scaled:
        learnt = (self.origin, self.shrink, self.low, self.span)
        return Scaled(self.source, self.log, *(array[columns] for array in learnt))

    def __call__(self, block: Block, unseen: Unseen) -> Split:
        if np.isnan(self.origin).all():  # nothing to compare with, and no way to know the column's kind
            return np.full(block.shape, np.nan), None
        values, remainder = self.source(block, unseen)
        offsets = _offsets((finite(values), remainder), self.origin, self.shrink, self.log)
        with np.errstate(over="ignore"):
            scaled = bounded(self._scale(offsets.copy()))
        # Without a range, values are only equal or different.
        for column in np.flatnonzero((self.span == 0) & (scaled == 1).any(axis=0)):
            other = scaled[:, column] == 1
            distinct, inverse = np.unique(offsets[other, column], return_inverse=True)
            met = [unseen.setdefault(offset, len(unseen)) for offset in distinct.tolist()]
            scaled[other, column] += np.array(met)[inverse]
        return scaled, None

    def _scale(self, offsets: Array) -> Array:
        if self.low.any():
            offsets -= self.low
        constant = self.span == 0
        offsets /= np.where(constant, 1, self.span)
        if constant.any():
            offsets[:, constant] = np.abs(np.sign(offsets[:, constant]))
        return offsets


def _extremes(values: Array) -> tuple[Array, Array]:
    low, high = (extreme.reduce(values, axis=0, initial=np.nan) for extreme in (np.fmin, np.fmax))
    return low.astype(np.float64), high.astype(np.float64)


def shrink_factors(low: Any, high: Any) -> Array:
    """Halve columns whose differences could overflow."""
    return np.where(np.maximum(-low, high) > 1e290, 0.5, 1.0)


def _offsets(numbers: Split, origin: Array, shrink: Array, log: bool) -> Array:
    values, remainder = numbers
    if log:
        _positive(values)
        shrink = np.ones(1)
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        offsets: Array = values - origin if (shrink == 1).all() else values * shrink - origin * shrink
        if remainder is not None:
            offsets += remainder * shrink
        if log:
            far = np.log(values, dtype=np.float64) - np.log(origin)
            return np.where(np.abs(offsets) < origin / 2, np.log1p(offsets / origin), far)
    return offsets


def bounded(values: Array) -> Array:
    """Keep a query far outside the learnt range finite."""
    return np.clip(values, -1e300, 1e300, out=values)


def finite(values: Array) -> Array:
    """Refuse infinite values."""
    if (infinite := np.isinf(values)).any():
        raise CellError(infinite, "is infinite, so the column has no range. Mend it, or make it a gap (NaN).")
    return values


def _positive(values: Array) -> Array:
    if (faulty := values <= 0).any():
        raise CellError(faulty, "has no logarithm. Type 'log' needs values above 0; mend it, or use type 'numeric'.")
    return values
