"""Measures for counts, frequencies and other amounts that cannot be negative."""

import math

from proxim.catalogue import preparation
from proxim.catalogue.parts import profile, scale_of
from proxim.catalogue.registry import family
from proxim.formula.embedding import Embedding
from proxim.formula.functions import (
    binade,
    checked,
    cross_difference,
    log,
    log1p,
    maximum,
    minimum,
    ratio,
    sign,
    sqrt,
    where,
    xlogx,
)
from proxim.formula.graph import Expr, X

measure = family("counts", non_negative=True, undefined="a row of zeros has no profile")


def root_profile(x: Expr) -> Expr:
    return sqrt(profile(x))


@measure(spss="CHISQ")
def chi_square(x: Expr, y: Expr) -> Expr:
    """the root of the chi-square statistic of the table that the two rows form

    Whether two sets of counts differ in their proportions. It grows with the totals.
    """
    scale = _middle_scale(x, y)
    x, y = x / scale, y / scale
    quick = _statistic(x, y, x * y.sum() - y * x.sum())
    # Large totals magnify the rounding of that difference.
    residual = cross_difference(x, y.sum(), y, x.sum())
    # Residuals add up to 0. What they add up to instead is the rounding of the totals, spread as the counts are.
    careful = _statistic(x, y, residual - (x + y) * (residual.sum() / (x.sum() + y.sum())))
    doubtful = x.sum() + y.sum() > 1e5 * maximum(quick, 1 / scale)
    return sqrt(checked(quick, unless=doubtful, then=careful)) * sqrt(scale)


@measure(bounds=(0, 1), spss="PH2")
def phi_square(x: Expr, y: Expr) -> Expr:
    """chi_square / sqrt(Σx + Σy)

    Chi-square without the effect of the totals.
    """
    x, y = x / _middle_scale(x, y), y / _middle_scale(x, y)
    return sqrt(_statistic(x, y, x * y.sum() - y * x.sum()) / (x.sum() + y.sum()))


def _middle_scale(x: Expr, y: Expr) -> Expr:
    """A power of two that brings the products of x with y near 1."""
    return binade(sqrt(scale_of(x)) * sqrt(scale_of(y)))


def _statistic(x: Expr, y: Expr, imbalance: Expr) -> Expr:
    return (imbalance**2 / maximum(x + y, 1e-307)).sum() / (x.sum() * y.sum())


@measure(bounds=(0, 1), metric="sqrt", scipy="braycurtis", r="bray")
def bray_curtis(x: Expr, y: Expr) -> Expr:
    """Σ |x - y| / Σ (x + y)

    The share of the combined abundance that is not in common: the usual choice in ecology.
    """
    x, y = x / scale_of(x, y), y / scale_of(x, y)
    return ratio(abs(x - y).sum(), x.sum() + y.sum(), empty=0)


@measure(kind="similarity", bounds=(0, 1), metric="yes", also="weighted_jaccard")
def ruzicka(x: Expr, y: Expr) -> Expr:
    """Σ min(x, y) / Σ max(x, y)

    Jaccard for amounts; vegan calls its distance jaccard.
    """
    x, y = x / scale_of(x, y), y / scale_of(x, y)
    common = minimum(x, y).sum()
    return ratio(common, x.sum() + y.sum() - common, empty=1)


@measure(bounds=(0, math.sqrt(2)), metric="yes*", embedding=Embedding(root_profile(X)))
def hellinger(x: Expr, y: Expr) -> Expr:
    """sqrt(Σ (sqrt P - sqrt Q)²), for the row profiles P = x / Σx and Q = y / Σy

    Compares proportions without letting the commonest columns dominate.
    """
    return sqrt(((root_profile(x) - root_profile(y)) ** 2).sum())


@measure(bounds=(0, math.sqrt(math.log(2))), metric="yes*", scipy="jensenshannon")
def jensen_shannon(x: Expr, y: Expr) -> Expr:
    """the root of the Jensen-Shannon divergence of the row profiles, in nats

    For probability distributions, such as topic mixtures. Square it for the divergence.
    """
    p, q = profile(x), profile(y)
    # Entropies take one logarithm per column, but cancel when the profiles are nearly equal.
    negative_entropy = (xlogx(p).sum() + xlogx(q).sum()) / 2
    quick = negative_entropy - xlogx((p + q) * 0.5).sum()
    lean = (p - q) / (p + q)
    careful = (p * where(lean > -1, log1p(lean), 0) + q * where(lean < 1, log1p(-lean), 0)).sum() / 2
    return checked(sqrt(quick), unless=quick < (1 + negative_entropy**2) * 1e-5, then=sqrt(maximum(careful, 0)))


@measure(prepare=preparation.strictly_positive, metric="yes*", gaps="rescale")
def aitchison(x: Expr, y: Expr, *, pseudocount: float = 0) -> Expr:
    """euclidean between the centred logarithms, log x - mean(log x), after adding `pseudocount`

    For compositions, where only ratios carry information. Zeros need a pseudocount.
    """
    added = preparation.valid_pseudocount(pseudocount)
    u, v = log(x + added), log(y + added)
    quick = (((u - u.mean()) - (v - v.mean())) ** 2).sum()
    # The logarithm of a ratio keeps the digits that a difference of large logarithms loses.
    log_ratio = where(abs(u - v) < 100, sign(x - y) * log1p(abs(x - y) / (minimum(x, y) + added)), u - v)
    careful = ((log_ratio - log_ratio.mean()) ** 2).sum()
    return sqrt(checked(quick, unless=u @ u + v @ v > 1e6 * maximum(quick, 1), then=careful))
