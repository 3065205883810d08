"""The measures from their textbook formulas, in 400-bit arithmetic. Nothing here is shared with the catalogue."""

import math

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.prec = 400
NAN, INF, sqrt = mp.nan, mp.inf, mp.sqrt

ON_DIFFERENCES = {"euclidean", "squared_euclidean", "nan_euclidean", "manhattan", "chebyshev", "minkowski", "power"}
RESCALED_FOR_GAPS = ON_DIFFERENCES - {"chebyshev"} | {"canberra", "aitchison", "standardized_euclidean"}


def numbers(row):
    return [mp.mpf(value) for value in np.asarray(row).tolist()]


def over(top, bottom):
    return top / bottom if bottom else top * INF


class Pair:
    """Two rows, in which column k stands w[k] times."""

    def __init__(self, x, y, w):
        self.x, self.y, self.w, self.m = x, y, w, mp.fsum(w)

    def sum(self, term):
        return mp.fsum(w * term(x, y) for x, y, w in zip(self.x, self.y, self.w, strict=True))

    def each(self, change):
        """The pair after `change(row, total)`, where total(row) is a row's weighted sum."""
        return Pair(*(change(row, lambda values: mp.fdot(values, self.w)) for row in (self.x, self.y)), self.w)

    def powers(self, p):
        return self.sum(lambda x, y: abs(x - y) ** p)

    def cosine(self):
        lengths = sqrt(self.sum(lambda x, y: x * x) * self.sum(lambda x, y: y * y))
        return max(-1, min(1, self.sum(lambda x, y: x * y) / lengths)) if lengths else NAN

    def centred(self):
        return self.each(lambda row, total: [(v * self.m - total(row)) / self.m for v in row])

    def profiles(self):
        return self.each(lambda row, total: [over(v, total(row)) for v in row])

    def ranks(self):
        return self.each(lambda row, total: [total([(u < v) + (u == v) / 2 for u in row]) for v in row])

    def chi_squared(self):
        first, second = self.sum(lambda x, y: x), self.sum(lambda x, y: y)
        if not first * second:
            return NAN

        def cell(observed, column, row):
            expected = column * row / (first + second)
            return (observed - expected) ** 2 / expected if column else 0

        return self.sum(lambda x, y: cell(x, x + y, first) + cell(y, x + y, second))


def _jensen_shannon(pair):
    def term(p, q):
        return sum(v * mp.log(2 * v / (p + q)) for v in (p, q) if v)

    return sqrt(abs(pair.profiles().sum(term)) / 2)


def _haversine(pair, unit, radius=6371.0088):
    (lat1, lon1), (lat2, lon2) = ([mp.radians(v) if unit == "degrees" else v for v in row] for row in (pair.x, pair.y))
    h = mp.sin((lat1 - lat2) / 2) ** 2 + mp.cos(lat1) * mp.cos(lat2) * mp.sin((lon1 - lon2) / 2) ** 2
    return 2 * radius * mp.asin(sqrt(min(1, max(0, h))))


def _aitchison(pair, pseudocount=0, gain=1):
    return sqrt(gain * pair.each(lambda row, _: [mp.log(v + pseudocount) for v in row]).centred().powers(2))


def _or_zero(top, bottom):
    return top / bottom if bottom else 0


NUMERIC = {
    "euclidean": lambda t, gain: sqrt(gain * t.powers(2)),
    "nan_euclidean": lambda t, gain: sqrt(gain * t.powers(2)),
    "squared_euclidean": lambda t, gain: gain * t.powers(2),
    "manhattan": lambda t, gain: gain * t.powers(1),
    "chebyshev": lambda t: max(abs(x - y) for x, y in zip(t.x, t.y, strict=True)),
    "minkowski": lambda t, gain, p: (gain * t.powers(p)) ** (1 / mp.mpf(p)),
    "power": lambda t, gain, p, r: (gain * t.powers(p)) ** (1 / mp.mpf(r)),
    "canberra": lambda t, gain: gain * t.sum(lambda x, y: _or_zero(abs(x - y), abs(x) + abs(y))),
    "cosine": Pair.cosine,
    "angle": lambda t: mp.acos(t.cosine()) / mp.pi,
    "chord": lambda t: sqrt(2 - 2 * t.cosine()),
    "pearson": lambda t: t.centred().cosine(),
    "spearman": lambda t: t.ranks().centred().cosine(),
    "tanimoto": lambda t: over(t.sum(lambda x, y: x * y), t.sum(lambda x, y: x * x + y * y - x * y)),
    "haversine": _haversine,
    "chi_square": lambda t: sqrt(t.chi_squared()),
    "phi_square": lambda t: sqrt(over(t.chi_squared(), t.sum(lambda x, y: x + y))),
    "bray_curtis": lambda t: _or_zero(t.powers(1), t.sum(lambda x, y: abs(x + y))),
    "ruzicka": lambda t: t.sum(min) / t.sum(max) if t.sum(max) else 1,
    "hellinger": lambda t: sqrt(t.profiles().sum(lambda p, q: (sqrt(p) - sqrt(q)) ** 2)),
    "jensen_shannon": _jensen_shannon,
    "aitchison": _aitchison,
    "hamming": lambda t: t.sum(lambda x, y: x != y) / t.m,
}


def binary_coefficients(a, b, c, d):
    n, g = a + b + c + d, sqrt((a + b) * (a + c) * (b + d) * (c + d))
    t1, t2 = max(a, b) + max(c, d) + max(a, c) + max(b, d), max(a + c, b + d) + max(a + b, c + d)
    empty = not a + b + c
    return {
        "russell_rao": a / n,
        "simple_matching": (a + d) / n,
        "jaccard": 1 if empty else a / (a + b + c),
        "dice": 1 if empty else 2 * a / (2 * a + b + c),
        "rogers_tanimoto": (a + d) / (a + d + 2 * (b + c)),
        "sokal_sneath_1": 2 * (a + d) / (2 * (a + d) + b + c),
        "sokal_sneath_2": 1 if empty else a / (a + 2 * (b + c)),
        "sokal_sneath_3": over(a + d, b + c),
        "sokal_sneath_4": (over(a, a + b) + over(a, a + c) + over(d, b + d) + over(d, c + d)) / 4,
        "sokal_sneath_5": over(a * d, g),
        "kulczynski_1": over(a, b + c),
        "kulczynski_2": (over(a, a + b) + over(a, a + c)) / 2,
        "hamann": (a + d - b - c) / n,
        "goodman_kruskal_lambda": over(t1 - t2, 2 * n - t2),
        "anderberg_d": (t1 - t2) / (2 * n),
        "yule_y": over(sqrt(a * d) - sqrt(b * c), sqrt(a * d) + sqrt(b * c)),
        "yule_q": over(a * d - b * c, a * d + b * c),
        "ochiai": over(a, sqrt((a + b) * (a + c))),
        "phi": over(a * d - b * c, g),
        "dispersion": (a * d - b * c) / n**2,
        "binary_euclidean": sqrt(b + c),
        "binary_squared_euclidean": b + c,
        "size_difference": (b - c) ** 2 / n**2,
        "pattern_difference": b * c / n**2,
        "shape_difference": (n * (b + c) - (b - c) ** 2) / n**2,
        "binary_variance": (b + c) / (4 * n),
        "lance_williams": 0 if empty else (b + c) / (2 * a + b + c),
    }


def value(name, x, y, weights, **parameters):
    """A measure of two rows of `numbers` in its own kind, over the columns that both have."""
    shared = [cells for cells in zip(x, y, weights, strict=True) if not mp.isnan(cells[0] + cells[1])]
    if not shared:
        return NAN
    pair = Pair(*zip(*shared, strict=True))
    if name not in NUMERIC:
        cells = (1, 1), (1, 0), (0, 1), (0, 0)
        return binary_coefficients(*(pair.sum(lambda x, y, cell=cell: (x, y) == cell) for cell in cells))[name]
    if name in RESCALED_FOR_GAPS:
        parameters["gain"] = mp.fsum(weights) / pair.m
    return NUMERIC[name](pair, **parameters)


def matrix(measure, rows, weights=None):
    """`measure(x, y, weights)` for all pairs of rows, rounded to float64."""
    rows = [row if isinstance(row, list) else numbers(row) for row in rows]
    weights = numbers(np.ones(len(rows[0])) if weights is None else weights)
    out = np.empty((len(rows), len(rows)))
    for i, j in zip(*np.triu_indices(len(rows)), strict=True):
        out[i, j] = out[j, i] = measure(rows[i], rows[j], weights)
    return out


def standardized(rows, method):
    """Each column standardized, for columns whose divisor is not 0."""
    columns = []
    for column in map(numbers, np.transpose(rows)):
        mean, low, high = mp.fsum(column) / len(column), min(column), max(column)
        sd = sqrt(mp.fsum((v - mean) ** 2 for v in column) / (len(column) - 1))
        shift = {"z": mean, "rescale": low}.get(method, 0)
        divisor = {"z": sd, "sd": sd, "range": high - low, "rescale": high - low, "max": high, "mean": mean}[method]
        columns.append([(v - shift) / divisor for v in column])
    return [list(row) for row in zip(*columns, strict=True)]


def assert_accurate(found, exact, floor, note=""):
    """The accuracy rule: within t * max(|exact|, floor), or the spacing of subnormal numbers."""
    limits = np.finfo(found.dtype)
    tolerance = 1e-5 if found.dtype == np.float32 else 1e-12
    with np.errstate(all="ignore"):
        exact = np.where(abs(exact) > limits.max, exact * math.inf, exact)
        allowed = tolerance * np.maximum(abs(exact), floor) + 16 * float(limits.smallest_subnormal)
        right = np.where(np.isfinite(exact), abs(found - exact) <= allowed, found == exact)
    wrong = np.argwhere(~(right | (np.isnan(found) & np.isnan(exact))))
    at = tuple(wrong[0].tolist()) if len(wrong) else None
    assert at is None, f"{note} at {at}: {float(found[at])!r}, exactly {float(exact[at])!r}"
