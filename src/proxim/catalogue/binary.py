"""Measures for yes/no data, in the counts a (both present), b (first only), c (second only) and d (both absent).

n is their sum. Terms are grouped so that exchanging b and c changes no rounding, and a ratio takes one division.
"""

import math

from proxim.catalogue.registry import family
from proxim.formula.functions import minimum, ratio, sqrt
from proxim.formula.graph import Expr

_FACTS = {"needs": "binary", "bounds": (0, 1), "standardizable": False}
_CONSTANT_ROW = "a row that is all present or all absent makes the formula 0/0"
_EMPTY_ROW = "a row with nothing present makes the formula 0/0"
similarity = family("binary", kind="similarity", **_FACTS)
distance = family("binary", kind="distance", **_FACTS)


@similarity(zero_to_itself=False, scipy="russellrao", r="Russel", spss="RR")
def russell_rao(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """a / n

    The share of all columns that are present in both.
    """
    return a / (a + d + (b + c))


@similarity(metric="yes", sklearn="matching", spss="SM", also="smc sokalmichener")
def simple_matching(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """(a + d) / n

    The share of answers that agree: the first choice when no is as telling as yes.
    """
    return (a + d) / (a + d + (b + c))


@similarity(metric="yes", r="binary")
def jaccard(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """a / (a + b + c)

    Ignores what both lack: the first choice for sets, baskets and rare traits.
    """
    return ratio(a, a + (b + c), empty=1)


@similarity(metric="sqrt", also="sorensen czekanowski")
def dice(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """2a / (2a + b + c)

    Jaccard with matches counted twice.
    """
    return ratio(2 * a, 2 * a + (b + c), empty=1)


@similarity(metric="yes", scipy="rogerstanimoto", spss="RT", also="sokalmichener")
def rogers_tanimoto(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """(a + d) / (a + d + 2(b + c))

    Simple matching with mismatches counted twice.
    """
    return (a + d) / (a + d + 2 * (b + c))


@similarity(metric="sqrt", spss="SS1", also="sokal_sneath")
def sokal_sneath_1(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """2(a + d) / (2(a + d) + b + c)

    Simple matching with matches counted twice.
    """
    return 2 * (a + d) / (2 * (a + d) + (b + c))


@similarity(metric="yes", scipy="sokalsneath", spss="SS2", also="sokal_sneath")
def sokal_sneath_2(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """a / (a + 2(b + c))

    Jaccard with mismatches counted twice.
    """
    return ratio(a, a + 2 * (b + c), empty=1)


@similarity(bounds=(0, math.inf), zero_to_itself=False, spss="SS3", also="sokal_sneath")
def sokal_sneath_3(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """(a + d) / (b + c)

    The odds of a match; infinite for equal rows.
    """
    return (a + d) / (b + c)


@similarity(spss="SS4", also="sokal_sneath", undefined=_CONSTANT_ROW)
def sokal_sneath_4(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """(a/(a + b) + a/(a + c) + d/(b + d) + d/(c + d)) / 4

    The mean chance that one row's answer, yes or no, is also the other's.
    """
    return (kulczynski_2(a, b, c, d) + kulczynski_2(d, b, c, a)) / 2


@similarity(metric="sqrt", spss="SS5", also="sokal_sneath", undefined=_CONSTANT_ROW)
def sokal_sneath_5(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """ad / sqrt((a + b)(a + c)(b + d)(c + d))

    Ochiai for presence times Ochiai for absence.
    """
    return a * d / _root_of_margins(a, b, c, d)


@similarity(
    bounds=(0, math.inf), zero_to_itself=False, r="Kulczynski1", spss="K1", also="kulczynski", undefined=_EMPTY_ROW
)
def kulczynski_1(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """a / (b + c)

    Joint presences per mismatch; infinite for equal rows.
    """
    return a / (b + c)


@similarity(r="Kulczynski2", spss="K2", also="kulczynski", undefined=_EMPTY_ROW)
def kulczynski_2(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """(a/(a + b) + a/(a + c)) / 2

    The mean chance that what one row has, the other has too.
    """
    return a * (2 * a + (b + c)) / (2 * ((a + b) * (a + c)))


@similarity(bounds=(-1, 1), metric="yes", r="Hamman")
def hamann(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """(a + d - b - c) / n

    Simple matching on a scale from -1 to 1.
    """
    return (a + d - (b + c)) / (a + d + (b + c))


@similarity(spss="LAMBDA", undefined=_CONSTANT_ROW)
def goodman_kruskal_lambda(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """the errors saved by predicting each row from the other, as a share of those made without it

    Predictability in either direction, so exact opposites score 1 too.
    """
    return _errors_saved(a, b, c, d) / _errors_unaided(a, b, c, d)


@similarity(bounds=(0, 0.5), zero_to_itself=False, spss="D")
def anderberg_d(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """the errors saved by predicting each row from the other, over 2n

    The actual drop in the chance of a wrong prediction.
    """
    return _errors_saved(a, b, c, d) / (2 * (a + d + (b + c)))


@similarity(bounds=(-1, 1), r="Yule2", spss="Y", undefined=_CONSTANT_ROW)
def yule_y(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """(sqrt(ad) - sqrt(bc)) / (sqrt(ad) + sqrt(bc))

    Association from the odds ratio, unaffected by how common each trait is.
    """
    return (sqrt(a * d) - sqrt(b * c)) / (sqrt(a * d) + sqrt(b * c))


@similarity(bounds=(-1, 1), scipy="yule", spss="Q", undefined=_CONSTANT_ROW)
def yule_q(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """(ad - bc) / (ad + bc)

    The odds ratio on a scale from -1 to 1.
    """
    return (a * d - b * c) / (a * d + b * c)


@similarity(metric="sqrt", undefined=_EMPTY_ROW)
def ochiai(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """a / sqrt((a + b)(a + c))

    The cosine of two sets.
    """
    return a / sqrt((a + b) * (a + c))


@similarity(bounds=(-1, 1), metric="sqrt", undefined=_CONSTANT_ROW)
def phi(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """(ad - bc) / sqrt((a + b)(a + c)(b + d)(c + d))

    Pearson's correlation for yes/no data.
    """
    return (a * d - b * c) / _root_of_margins(a, b, c, d)


@similarity(bounds=(-0.25, 0.25), zero_to_itself=False, spss="DISPER")
def dispersion(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """(ad - bc) / n²

    The covariance of two yes/no rows.
    """
    return (a * d - b * c) / (a + d + (b + c)) ** 2


@distance(bounds=(0, math.inf), metric="yes", spss="BEUCLID")
def binary_euclidean(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """sqrt(b + c)

    Euclidean on 0/1 data.
    """
    return sqrt(b + c)


@distance(bounds=(0, math.inf), metric="yes", spss="BSEUCLID")
def binary_squared_euclidean(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """b + c

    The number of mismatches: the Hamming distance of bit strings and hashes.
    """
    return b + c


@distance(metric="sqrt*", spss="SIZE")
def size_difference(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """(b - c)² / n²

    Only how many each row has, not which.
    """
    return (b - c) ** 2 / (a + d + (b + c)) ** 2


@distance(bounds=(0, 0.25), spss="PATTERN")
def pattern_difference(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """bc / n²

    0 when one row holds all that the other does.
    """
    return b * c / (a + d + (b + c)) ** 2


@distance(metric="sqrt*", spss="BSHAPE")
def shape_difference(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """(n(b + c) - (b - c)²) / n²

    The mismatch that a difference in size does not explain.
    """
    return ((a + d) * (b + c) + 4 * (b * c)) / (a + d + (b + c)) ** 2


@distance(bounds=(0, 0.25), metric="yes", spss="VARIANCE")
def binary_variance(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """(b + c) / 4n

    A quarter of the share of mismatches.
    """
    return (b + c) / (4 * (a + d + (b + c)))


@distance(metric="sqrt", spss="BLWMN")
def lance_williams(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """(b + c) / (2a + b + c)

    Bray-Curtis for presence and absence; 1 - dice.
    """
    return ratio(b + c, 2 * a + (b + c), empty=0)


def _root_of_margins(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    return sqrt(((a + b) * (c + d)) * ((a + c) * (b + d)))


def _errors_unaided(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """The errors from guessing each row's commoner answer throughout."""
    return minimum(a + b, c + d) + minimum(a + c, b + d)


def _errors_saved(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    aided = (minimum(a, b) + minimum(c, d)) + (minimum(a, c) + minimum(b, d))
    return _errors_unaided(a, b, c, d) - aided
