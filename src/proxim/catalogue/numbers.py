"""Measures for rows of numbers."""

import math

from proxim.catalogue import preparation
from proxim.catalogue.parts import centred, cosine_between, on_unit_sphere, positive, power_sum_root, scale_of, unit
from proxim.catalogue.registry import family
from proxim.errors import InputError
from proxim.formula.embedding import DISTANCE, Embedding
from proxim.formula.functions import arctan, binade, checked, maximum, sign, sinpi, sqrt, where
from proxim.formula.graph import Expr, X
from proxim.formula.lowering import EXTREME, GAPS

measure = family("numbers")
difference = family("numbers", gaps="rescale", metric="yes")
direction = family("numbers", undefined="a row of zeros has no direction")
correlation = family(
    "numbers",
    kind="similarity",
    bounds=(-1, 1),
    metric="sqrt*",
    undefined="a constant row has no correlation",
    single_precision=True,
    embedding=on_unit_sphere(centred(X)),
)

EARTH_RADIUS_KM = 6371.0088  # the mean radius

STRAIGHT, SQUARED = Embedding(), Embedding(reach=sqrt(DISTANCE))


def _power_embedding(*, p: float = 2, r: float | None = None) -> Embedding:
    return Embedding(reach=DISTANCE if r is None else DISTANCE ** (r / p), order=float(p))


def _globe_embedding(*, unit: str, radius: float = EARTH_RADIUS_KM) -> Embedding:
    latitude, longitude = (X[k] / preparation.HALF_TURNS[unit][0] for k in (0, 1))
    ring = sinpi(0.5 - latitude)
    return Embedding((sinpi(latitude), ring * sinpi(longitude), ring * sinpi(0.5 - longitude)), DISTANCE / radius)


@difference(single_precision=True, embedding=STRAIGHT, sklearn="l2", spss="EUCLID")
def euclidean(x: Expr, y: Expr) -> Expr:
    """sqrt(Σ (x - y)²)

    The straight-line distance: the first choice when all columns are in one unit.
    """
    return power_sum_root(x - y, 2, 2)


@difference(single_precision=True, embedding=SQUARED, metric="sqrt", scipy="sqeuclidean", spss="SEUCLID")
def squared_euclidean(x: Expr, y: Expr) -> Expr:
    """Σ (x - y)²

    What k-means minimizes. It orders pairs as euclidean does.
    """
    return ((x - y) ** 2).sum()


@difference(prepare=preparation.unit_variances, embedding=STRAIGHT, scipy="seuclidean", also="karl_pearson seuclid")
def standardized_euclidean(x: Expr, y: Expr) -> Expr:
    """sqrt(Σ (x - y)² / variance), with the reference rows' variances unless `variances` are given

    Karl Pearson's distance, for columns in different units. A constant column is ignored.
    """
    return euclidean(x, y)


@difference(
    single_precision=True,
    embedding=Embedding(order=1),
    scipy="cityblock",
    sklearn="l1",
    spss="BLOCK",
    also="taxicab city_block",
)
def manhattan(x: Expr, y: Expr) -> Expr:
    """Σ |x - y|

    Less swayed than euclidean by one large difference.
    """
    return abs(x - y).sum()


@measure(
    single_precision=True,
    embedding=Embedding(order=math.inf),
    metric="yes",
    sklearn="infinity",
    r="maximum",
    spss="CHEBYCHEV",
    also="supremum",
)
def chebyshev(x: Expr, y: Expr) -> Expr:
    """max |x - y|

    The worst single difference, as in a tolerance. A weight only decides whether a column counts.
    """
    return abs(x - y).max()


@difference(metric="if p >= 1", embedding=_power_embedding)
def minkowski(x: Expr, y: Expr, *, p: float = 2) -> Expr:
    """(Σ |x - y|^p)^(1/p), for p > 0

    p = 1 is manhattan, 2 is euclidean and infinity is chebyshev.
    """
    p = positive("p", p, finite=False)
    return chebyshev(x, y) if p == math.inf else power(x, y, p=p, r=p)


@difference(metric="if r >= max(p, 1)", embedding=_power_embedding)
def power(x: Expr, y: Expr, *, p: float, r: float) -> Expr:
    """(Σ |x - y|^p)^(1/r), for p > 0 and r > 0

    Minkowski with a root of its own, as in SPSS.
    """
    return manhattan(x, y) if p == r == 1 else power_sum_root(x - y, positive("p", p), positive("r", r))


@measure(prepare=preparation.whitening, embedding=STRAIGHT, metric="yes", gaps=None, weighable=False)
def mahalanobis(x: Expr, y: Expr) -> Expr:
    """sqrt((x - y)ᵀ C⁻¹ (x - y)), with the reference rows' covariance C unless `covariance` is given

    For correlated columns in any units. It needs more rows than columns.
    """
    return euclidean(x, y)


@measure(prepare=preparation.whitening, embedding=SQUARED, metric="sqrt", gaps=None, weighable=False)
def squared_mahalanobis(x: Expr, y: Expr) -> Expr:
    """(x - y)ᵀ C⁻¹ (x - y), with C as for mahalanobis

    D², which R's stats::mahalanobis and many textbooks report.
    """
    return squared_euclidean(x, y)


@difference()
def canberra(x: Expr, y: Expr) -> Expr:
    """Σ |x - y| / (|x| + |y|), where 0/0 is 0

    Relative differences, so small values count as much as large ones.
    """
    scale = where(EXTREME, binade(maximum(abs(x), abs(y))), 1)
    x, y = x / scale, y / scale
    return (abs(x - y) / maximum(abs(x) + abs(y), 1e-300)).sum()


@direction(
    kind="similarity",
    bounds=(-1, 1),
    metric="sqrt*",
    single_precision=True,
    embedding=on_unit_sphere(X),
    also="angular",
)
def cosine(x: Expr, y: Expr) -> Expr:
    """x·y / (‖x‖ ‖y‖)

    Direction regardless of length: the first choice for documents and embeddings.
    """
    return cosine_between(x, y)


@direction(bounds=(0, 1), metric="yes*", embedding=Embedding(unit(X), math.pi * DISTANCE), also="angular")
def angle(x: Expr, y: Expr) -> Expr:
    """arccos(cosine) / π

    Orders pairs as cosine does, and is a true metric.
    """
    # The arccos of a rounded cosine would keep half the digits near 0 and π.
    u, v = unit(x), unit(y)
    return arctan(sqrt(squared_euclidean(u, v) / squared_euclidean(u, -v))) / (math.pi / 2)


@direction(bounds=(0, 2), metric="yes*", embedding=Embedding(unit(X)))
def chord(x: Expr, y: Expr) -> Expr:
    """sqrt(2 - 2 cosine)

    The euclidean distance between rows scaled to length 1; common for species abundances.
    """
    return sqrt(squared_euclidean(unit(x), unit(y)))


@correlation(scipy="correlation", r="cor")
def pearson(x: Expr, y: Expr) -> Expr:
    """the cosine of x - mean(x) and y - mean(y)

    Whether two rows or columns rise and fall together, regardless of level and scale. Its distance is 1 - r.
    """
    exact = cosine_between(centred(x), centred(y))
    return where(GAPS & ~EXTREME, _correlation_in_one_pass(x, y, exact), exact)


def _correlation_in_one_pass(x: Expr, y: Expr, exact: Expr) -> Expr:
    """With gaps each pair has its own means, and centring on them takes three passes. Centring on the row's own
    mean takes one, and loses nothing unless the shared columns lie far from that mean."""
    x, y = x - x.own_mean(), y - y.own_mean()
    # One expression for all three, so that equal rows round alike and correlate at exactly 1.
    joint, x_spread, y_spread = (u @ v - u.sum() * v.sum() / x.size for u, v in ((x, y), (x, x), (y, y)))
    quick = joint / sqrt(x_spread * y_spread)
    return checked(quick, unless=(x_spread * 16 <= x @ x) | (y_spread * 16 <= y @ y), then=exact)


@correlation(prepare=preparation.ranking, reranks=True, scipy="spearmanr")
def spearman(x: Expr, y: Expr) -> Expr:
    """pearson of the ranks within each row; ties share their mean rank

    For ratings and for relations that are monotone but not straight.
    """
    return cosine_between(centred(x), centred(y))


@measure(kind="similarity", bounds=(-1 / 3, 1), metric="sqrt", undefined="both rows are all zeros", r="eJaccard")
def tanimoto(x: Expr, y: Expr) -> Expr:
    """x·y / (x·x + y·y - x·y)

    Extended Jaccard: like cosine, but rows of different length are less alike.
    """
    x, y = x / scale_of(x, y), y / scale_of(x, y)
    return (x @ y) / (x @ x + y @ y - x @ y)


@difference(metric="no", skips_gaps_by_default=True, single_precision=True, embedding=STRAIGHT)
def nan_euclidean(x: Expr, y: Expr) -> Expr:
    """sqrt(m/k Σ (x - y)²) over the k of m columns that both rows have

    scikit-learn's name for euclidean with missing="skip".
    """
    return euclidean(x, y)


@measure(
    prepare=preparation.coordinates,
    embedding=_globe_embedding,
    metric="yes",
    gaps=None,
    weighable=False,
    standardizable=False,
)
def haversine(x: Expr, y: Expr, *, unit: str, radius: float = EARTH_RADIUS_KM) -> Expr:
    """the great-circle distance between (latitude, longitude) points in unit="degrees" or unit="radians"

    For places on a globe. The result is in the unit of `radius`: by default kilometres on the Earth.
    """
    if unit not in preparation.HALF_TURNS:
        raise InputError(f'unit must be "degrees" or "radians", not {unit!r}.')
    half_turn, half_turn_error = preparation.HALF_TURNS[unit]

    def cos(latitude: Expr) -> Expr:
        return sinpi(maximum(half_turn / 2 - abs(latitude) + half_turn_error / 2, 0) / half_turn)

    def turns(longitude: Expr) -> Expr:
        return where(abs(longitude) > half_turn, sign(longitude), 0)

    # Turns come off each longitude before subtracting, which is exact; across the date line, half a turn off each.
    start, end = (row[1] - turns(row[1]) * (2 * half_turn) for row in (x, y))
    seam = turns(start - end)
    lost = (seam + (turns(x[1]) - turns(y[1]))) * (2 * half_turn_error)
    eastward = ((start - seam * half_turn) - (end + seam * half_turn) - lost) / (2 * half_turn)
    breadth = cos(x[0]) * cos(y[0])
    to_point = sinpi((x[0] - y[0]) / (2 * half_turn)) ** 2 + breadth * sinpi(eastward) ** 2
    to_antipode = sinpi((x[0] + y[0]) / (2 * half_turn)) ** 2 + breadth * sinpi(0.5 - abs(eastward)) ** 2
    return 2 * positive("radius", radius) * arctan(sqrt(to_point / to_antipode))
