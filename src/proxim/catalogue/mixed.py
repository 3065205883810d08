"""Measures for categories and for tables of mixed types."""

from proxim.catalogue.registry import family
from proxim.formula.functions import maximum, minimum, where
from proxim.formula.graph import Expr, column
from proxim.formula.lowering import HAS_PRESENCE

measure = family("mixed", bounds=(0, 1), metric="yes", standardizable=False)


@measure(needs="categories")
def hamming(x: Expr, y: Expr) -> Expr:
    """the share of the columns that differ

    For rows of categories or codes, where any two different values are equally far apart.
    """
    return (x != y).mean()


@measure(
    needs="mixed",
    skips_gaps_by_default=True,
    identical_rows_match=True,
    undefined="all they share is absence in presence columns",
    r="daisy",
)
def gower(x: Expr, y: Expr) -> Expr:
    """the mean over the comparable columns of |x - y| / range for quantities, and of 0 or 1 for categories

    The first choice for tables: any mix of numbers, dates, categories, ordered levels and yes/no, with gaps.
    """
    # Encoding has scaled quantities to their range and numbered categories, so one term serves every type.
    always = 1 - column("presence")
    compared = where(HAS_PRESENCE, maximum(always, minimum(maximum(x, y), 1)), 1)
    return minimum(abs(x - y), 1).sum() / compared.sum()
