"""Users' objects -> typed, labelled, encoded rows. This layer knows nothing of individual measures.

`as_table` (convert, frames) reads any input into a `Table` of column blocks (blocks, cells), or wraps documents and
sets (collection, tokens). `learn` (learning) picks a coder for each group of columns (coders, binary, sparse) from the
reference rows, and returns the `Encoder` that turns queries into `Rows` in the same way.
"""

from proxim.data.collection import Collection, baskets, from_sets, from_texts
from proxim.data.convert import as_table
from proxim.data.encoder import Encoder
from proxim.data.learning import Needs, learn
from proxim.data.rows import Rows, describe_cell, take
from proxim.data.table import Table

__all__ = [
    "Collection",
    "Encoder",
    "Needs",
    "Rows",
    "Table",
    "as_table",
    "baskets",
    "describe_cell",
    "from_sets",
    "from_texts",
    "learn",
    "take",
]
