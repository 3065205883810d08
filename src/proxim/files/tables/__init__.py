"""Tables in: from a file as someone saved it to a Polars frame with true types.

    reader      opens the source and picks the format by its first bytes
    delimited   CSV and TSV to rows of text
    workbook    spreadsheets to rows of text
    layout      finds the header and the body among those rows
    stored      Parquet, SPSS, .npy and .npz, which carry their own types
    table       gives each column its name and role, and settles what only the whole file can
    columns     decides what one column holds, with `numbers`, `dates` and `words`
    doubts      names the measured columns that look like labels, documents or tick marks

Importing this package loads no heavy library.
"""

from proxim.files.tables.options import FileOptions
from proxim.files.tables.reader import read_table, read_with_notes

__all__ = ["FileOptions", "read_table", "read_with_notes"]
