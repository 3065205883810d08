"""Cut documents into words or character n-grams, whole columns at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from proxim.data.blocks import renumber
from proxim.data.exact import Array
from proxim.errors import InputError
from proxim.files.conventions import TURKISH_I

# For each token its document and its position among the distinct tokens; then those tokens.
Tokens = tuple[Array, Array, list[Any]]

_CASE_FOLDS = {**TURKISH_I, "ß": "ss", "ς": "σ"}


def tokenize(texts: Sequence[str], ngrams: tuple[int, int] | None, lowercase: bool) -> Tokens:
    """Return the words of each text, or its character n-grams of the given lengths."""
    import polars as pl

    try:
        column = pl.Series("text", texts, pl.String)
    except (UnicodeError, TypeError) as error:
        raise InputError(f"A text is not valid Unicode ({error}). Read it again with the right encoding.") from None
    plain = all(map(str.isascii, texts))
    if not plain:
        column = column.str.normalize("NFKC")
    if lowercase:
        column = column.str.to_lowercase()
        if not plain:
            column = column.str.replace_many(list(_CASE_FOLDS), list(_CASE_FOLDS.values()))
    if ngrams is None:
        return _words(column, r"[0-9A-Za-z_]+" if plain else r"\w+")
    return _ngrams(column.str.replace_all(r"\s+", " ").str.strip_chars().to_list(), *ngrams)


def _words(column: Any, pattern: str) -> Tokens:
    """Polars' \\w takes in combining marks, so that words in Indic scripts stay whole."""
    import polars as pl

    lists = column.str.extract_all(pattern)
    lengths = lists.list.len().to_numpy()
    words = lists.filter(lengths > 0).explode().drop_nulls()
    codes, examples = renumber(words.cast(pl.Categorical).to_physical().to_numpy())
    return np.repeat(np.arange(len(lengths)), lengths), codes, words[examples].to_list()


def _ngrams(texts: list[str], low: int, high: int) -> Tokens:
    """Number the n-grams from the (n-1)-grams and the next letter, so that only distinct ones become strings."""
    joined = "".join(texts)
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    owners = np.repeat(np.arange(len(texts)), lengths)
    letters, examples = renumber(np.frombuffer(joined.encode("utf-32-le"), np.uint32))
    alphabet = len(examples)
    starts, grams = np.arange(len(joined)), letters
    room = np.repeat(np.cumsum(lengths), lengths) - starts
    # A text too short for any n-gram is its own token; as an empty row it would equal every other short text.
    short = np.flatnonzero((lengths > 0) & (lengths < low))
    distinct, codes = np.unique(np.array([texts[at] for at in short], object), return_inverse=True)
    documents, numbers, items = [short], [codes], distinct.tolist()
    for size in range(1, min(high, lengths.max(initial=0)) + 1):
        if size > 1:
            fits = room[starts] >= size
            starts = starts[fits]
            grams, examples = renumber(grams[fits] * alphabet + letters[starts + (size - 1)])
        if size >= low:
            documents.append(owners[starts])
            numbers.append(grams + len(items))
            items += [joined[start : start + size] for start in starts[examples].tolist()]
    return np.concatenate(documents), np.concatenate(numbers), items
