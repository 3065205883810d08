"""Documents and sets: rows whose columns are the words or items found in the reference."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from proxim.data.cells import factorize, is_gap
from proxim.data.exact import Array
from proxim.data.names import as_labels, by_position, is_default_index, name_at, pick, show
from proxim.data.sparse import with_data
from proxim.data.tokens import Tokens, tokenize
from proxim.errors import InputError, suggestion

_WEIGHTINGS = ("tfidf", "counts")


class TextStyle(NamedTuple):
    """How documents become numbers."""

    weighting: str
    ngrams: tuple[int, int] | None
    lowercase: bool


@dataclass(frozen=True, eq=False, repr=False)
class Collection:
    """Documents from `from_texts`, or sets from `from_sets` or `baskets`. Every verb takes one in place of a table."""

    rows: Any  # an array of texts; for sets, a CSR array with a column for each of `items`
    labels: Sequence[Any] | None
    style: TextStyle | None = None
    items: Sequence[Any] = ()
    single: bool = False

    def __len__(self) -> int:
        return int(self.rows.shape[0])

    def __repr__(self) -> str:
        return f"<Collection of {len(self)} {'sets' if self.style is None else 'texts'}>"

    def __getitem__(self, positions: Array) -> Collection:
        chosen = np.atleast_1d(np.arange(len(self))[positions])
        return replace(self, rows=self.rows[chosen], labels=pick(self.labels, chosen))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of distinct items."""
        return len(self), len(self.counts[1])

    @cached_property
    def counts(self) -> tuple[Any, Sequence[Any]]:
        """How often each row holds each item, and the items, which are sorted and all in use."""
        if self.style is not None:
            return _counted(tokenize(self.rows.tolist(), self.style.ngrams, self.style.lowercase), len(self))
        used = np.flatnonzero(np.bincount(self.rows.indices, minlength=len(self.items)))
        if len(used) == len(self.items):
            return self.rows, self.items
        return self.rows[:, used], pick(self.items, used).tolist()

    def weighted(self) -> tuple[Any, Sequence[Any]]:
        """Return the rows as numbers, with the collection as its own reference, and the items."""
        return Vocabulary.learn(self, "numbers")[1], self.counts[1]


def from_texts(
    texts: Any,
    *,
    weighting: str = "tfidf",
    ngrams: int | tuple[int, int] | None = None,
    labels: Any = None,
    lowercase: bool = True,
) -> Collection:
    """Turn documents into rows of word weights.

    `texts` is a sequence, a mapping from labels to texts, a Series, or one text. None is an empty document.
    `weighting` is "tfidf" (scikit-learn's smooth IDF, rows of length 1) or "counts". `ngrams`, a length or a
    (shortest, longest) pair, counts runs of characters in place of words. `lowercase` ignores letter case, and with it
    the dot of the Turkish i. The vocabulary, the IDF and these settings are always those of the reference rows.
    """
    if weighting not in _WEIGHTINGS:
        raise InputError(
            f"weighting is 'tfidf' or 'counts', not {show(weighting)}.{suggestion(weighting, _WEIGHTINGS)}"
        )
    single = isinstance(texts, str)
    documents, labels = _entries([texts] if single else texts, labels, "from_texts")
    if set(map(type, documents)) - {str}:
        for position, text in enumerate(documents):
            if not isinstance(text, str) and not is_gap(text):
                raise InputError(f"Document {name_at(labels, position)} is {show(text)}, not text. Convert it to str.")
            documents[position] = str(text) if isinstance(text, str) else ""
    return Collection(as_labels(documents), labels, TextStyle(weighting, _lengths(ngrams), lowercase), single=single)


def from_sets(sets: Any, *, labels: Any = None) -> Collection:
    """Turn sets of items into rows. `sets` holds an iterable of items for each row, or maps labels to them.

    Repeated items count once, and None is an empty set.
    """
    rows, labels = _entries(sets, labels, "from_sets")
    for position, row in enumerate(rows):
        if isinstance(row, set | frozenset | list | tuple):
            continue
        if isinstance(row, str | bytes) or not (is_gap(row) or isinstance(row, Iterable)):
            raise InputError(
                f"Row {name_at(labels, position)} is {show(row)}, not a set of items. "
                "Put each row's items in a list, or use from_texts for documents."
            )
        rows[position] = () if is_gap(row) else _listed(row)
    try:
        codes, items = factorize(list(chain.from_iterable(rows)))
    except TypeError as error:
        raise InputError(f"Items must be single values such as text or numbers ({error}).") from None
    owners = np.repeat(np.arange(len(rows)), np.fromiter(map(len, rows), np.intp, len(rows)))
    known = ~np.fromiter(map(is_gap, items), bool, len(items))[codes]
    return _sets((owners[known], codes[known], items), len(rows), labels)


def baskets(table: Any, id: Any, items: Any) -> Collection:
    """Turn a table with one purchase per line into one set of `items` for each `id`, in order of first appearance."""
    from proxim.data.convert import as_table

    lines = as_table(table, id=False)
    columns = []
    for what, name in (("id", id), ("items", items)):
        if not hasattr(lines.cells, "column"):
            raise InputError("baskets takes a table with one purchase per line, such as a data frame.")
        (position,) = by_position({name: None}, lines.names, what)
        columns.append(lines.cells.column(position).categories())
        if columns[-1].origin == "unreadable":
            raise InputError(f"Column {show(name)} must hold one value per line. For lists of items use from_sets.")
    owners, bought = columns
    if owners.missing().any():
        raise InputError(f"Row {np.argmax(owners.missing())} has no value in column {show(id)}. Mend it or drop it.")
    used, firsts, inverse = np.unique(owners.codes[:, 0], return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    known = ~bought.missing()[:, 0]
    tokens = (np.argsort(order)[inverse[known]], bought.codes[known, 0], list(bought.levels))
    return _sets(tokens, len(used), pick(owners.levels, used[order]))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The reference's items. `idf` has one more entry than `items`, for those that the reference lacks."""

    items: Sequence[Any]
    style: TextStyle | None
    binary: bool
    idf: Array | None

    @classmethod
    def learn(cls, collection: Collection, needs: str) -> tuple[Vocabulary, Any]:
        """Return the vocabulary of a collection, and its encoded rows."""
        counts, items = collection.counts
        idf = None
        if needs == "numbers" and collection.style is not None and collection.style.weighting == "tfidf":
            idf = np.log((1 + len(collection)) / (1 + np.bincount(counts.indices, minlength=len(items) + 1))) + 1
        vocabulary = cls(items, collection.style, needs == "binary", idf)
        return vocabulary, vocabulary._weighted(counts)

    @cached_property
    def _columns(self) -> dict[Any, int]:
        return dict(zip(self.items, range(len(self.items)), strict=True))

    def encode(self, collections: list[Any]) -> list[Any]:
        """Encode queries. Items that the reference lacks get further columns, the same in every collection."""
        from scipy.sparse import csr_array

        counted = [self._counts(collection) for collection in collections]
        unseen = list({item: None for _, items in counted for item in items if item not in self._columns})
        extra = {unseen[at]: column for column, at in enumerate(_sort_order(unseen), len(self.items))}
        matrices = []
        for counts, items in counted:
            columns = np.array([extra[item] if item in extra else self._columns[item] for item in items], np.intp)
            shape = (counts.shape[0], len(self.items) + len(extra))
            matrix = csr_array((counts.data.copy(), columns[counts.indices], counts.indptr), shape=shape)
            matrix.sort_indices()
            matrices.append(self._weighted(matrix))
        return matrices

    def _counts(self, collection: Any) -> tuple[Any, Sequence[Any]]:
        if not isinstance(collection, Collection) or (collection.style is None) != (self.style is None):
            kind = "sets" if self.style is None else "texts"
            raise InputError(f"The reference holds {kind}, so the query must too. Pass it through from_{kind}.")
        return (collection if collection.style == self.style else replace(collection, style=self.style)).counts

    def _weighted(self, counts: Any) -> Any:
        if self.binary:
            return with_data(counts, np.ones(counts.nnz, np.float32))
        if self.idf is None:
            return counts
        weights = counts.data * self.idf.take(counts.indices, mode="clip")
        sizes = np.diff(counts.indptr)
        norms = np.sqrt(np.add.reduceat(weights * weights, counts.indptr[:-1][sizes > 0]))
        return with_data(counts, weights / np.repeat(norms, sizes[sizes > 0]))


def _listed(values: Any) -> list[Any]:
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values)


def _entries(source: Any, labels: Any, caller: str) -> tuple[list[Any], Any]:
    if isinstance(source, str | bytes) or not isinstance(source, Iterable) or hasattr(source, "columns"):
        raise InputError(f"{caller} takes a list, a mapping or one column of a table, not {type(source).__name__}.")
    own: Any
    if isinstance(source, Mapping):
        entries, own = list(source.values()), source.keys()
    else:
        index = source.index if hasattr(source, "iloc") else None  # type: ignore[attr-defined]
        entries, own = _listed(source), None if index is None or is_default_index(index) else index
    if isinstance(labels, set | frozenset) or not isinstance(labels, Iterable | None):
        raise InputError(f"labels is a sequence with one label per row, in order, not {show(labels)}.")
    if labels is None and own is None:
        return entries, None
    labels = as_labels(own if labels is None else [labels] if isinstance(labels, str) else labels)
    if len(labels) != len(entries):
        raise InputError(f"There are {len(labels)} labels for {len(entries)} rows. Give one label per row.")
    return entries, labels


def _lengths(ngrams: Any) -> tuple[int, int] | None:
    if ngrams is None:
        return None
    pair = tuple(ngrams) if isinstance(ngrams, list | tuple) else (ngrams, ngrams)
    if len(pair) != 2 or not all(isinstance(size, int | np.integer) for size in pair) or not 1 <= pair[0] <= pair[1]:
        raise InputError(f"ngrams is a length such as 3, or a pair such as (2, 4), not {show(ngrams)}.")
    return int(pair[0]), int(pair[1])


def _sort_order(items: Sequence[Any]) -> list[int]:
    """Order items in a way that no hash seed and no other item can change."""
    types = set(map(type, items))
    keys = items if types in ({str}, {int}) else [_sort_key(item) for item in items]
    return sorted(range(len(items)), key=keys.__getitem__)


def _sort_key(item: Any) -> tuple[int, Any]:
    if isinstance(item, str):
        return 1, item
    if isinstance(item, int | float | np.integer) and not is_gap(item):
        return 0, item
    return (2, sorted(map(_sort_key, item))) if isinstance(item, frozenset) else (3, repr(item))


def _counted(tokens: Tokens, height: int) -> tuple[Any, Sequence[Any]]:
    from scipy.sparse import csr_array

    owners, codes, items = tokens
    order = _sort_order(items)
    width = max(len(items), 1)
    # One vectorised sort of (row, column) keys both orders the entries and brings repeats together.
    keys, counts = np.unique(owners * width + np.argsort(order)[codes], return_counts=True)
    indptr = np.searchsorted(keys, np.arange(height + 1) * width)
    matrix = csr_array((counts.astype(np.float64), keys % width, indptr), shape=(height, len(items)))
    return matrix, [items[at] for at in order]


def _sets(tokens: Tokens, height: int, labels: Any) -> Collection:
    matrix, items = _counted(tokens, height)
    matrix.data[:] = 1
    return Collection(matrix, labels, items=items)
