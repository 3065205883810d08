"""Seeded rows that suit each measure, and what every verb must agree on."""

import numpy as np

import proxim
from proxim.catalogue import all_measures

MEASURES = {measure.name: measure for measure in all_measures() if not measure.is_users}
PARAMETERS = {
    "minkowski": {"p": 3},
    "power": {"p": 1.5, "r": 2},
    "haversine": {"unit": "degrees"},
    "aitchison": {"pseudocount": 0.5},
}
ONE_OF_EACH_LOOP = [
    "euclidean",
    "chebyshev",
    "pearson",
    "spearman",
    "jensen_shannon",
    "bray_curtis",
    "jaccard",
    "gower",
]


def options_for(name, **options):
    return {"measure": name, **PARAMETERS.get(name, {}), **options}


def rows_for(name, count=37, width=11, *, gaps=False, seed=0):
    """Rows with ties and zeros. Given room, row 2 is all zeros, row 3 is constant, and the last repeats row 1."""
    measure, random = MEASURES[name], np.random.default_rng(seed)
    if name == "haversine":
        rows = random.uniform(-1, 1, (count, 2)) * [90, 180]
    elif measure.needs in ("binary", "categories"):
        rows = random.integers(0, 2 if measure.needs == "binary" else 3, (count, width)).astype(float)
    else:
        rows = random.normal(size=(count, width)).round(1) * (random.random((count, width)) < 0.8)
        rows = abs(rows) if measure.non_negative else rows
    if count > 4:
        rows[2], rows[3] = 0, 1
    if gaps:
        rows[random.random(rows.shape) < 0.3] = np.nan
    if count > 4:
        rows[-1] = rows[1]
    return rows


def matrix(X, Y=None, *, kind=None, **options):
    """The values of a measure's matrix, by default in the measure's own kind."""
    kind = kind or proxim.catalogue.find(options["measure"]).kind
    return getattr(proxim, f"{kind}_matrix")(X, Y, **options).values


def assert_same_bits(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def assert_neighbors_of(found, full, kind, *, same_rows):
    """They are the start of a stable sort of each row of the matrix."""
    full = np.where(np.eye(*full.shape, dtype=bool) & same_rows, np.nan, full)
    order = np.argsort(full if kind == "distance" else -full, axis=1, kind="stable")[:, : found.values.shape[1]]
    values = np.take_along_axis(full, order, axis=1)
    assert_same_bits(found.values, values)
    np.testing.assert_array_equal(found.indices, np.where(np.isnan(values), -1, order))


def assert_pairs_of(search, full, kind, *, wanted=True):
    """`search(threshold)` is a filter of the wanted cells, with the threshold on one of the values."""
    finite = np.sort(full[np.isfinite(full)])
    threshold = float(finite[len(finite) // 2]) if len(finite) else 0.5
    found = search(**{"max_distance" if kind == "distance" else "min_similarity": threshold})
    left, right = np.nonzero((full <= threshold if kind == "distance" else full >= threshold) & wanted)
    np.testing.assert_array_equal([found.left, found.right], [left, right])
    assert_same_bits(found.values, full[left, right])


def assert_verbs_agree(rows, kind, **options):
    """Every verb gives the bits of the matrix, on the table with itself and on queries against it."""
    index = proxim.fit(rows, min_overlap=1, **options)
    whole = getattr(index, f"{kind}_matrix")
    full, count = whole().values, len(rows)
    assert_same_bits(full, full.T)
    assert_same_bits(whole(condensed=True).values, full[np.triu_indices(count, 1)])
    assert_same_bits(whole(rows[::-1]).values, full[::-1])
    left, right = np.indices(full.shape).reshape(2, -1)
    assert_same_bits(getattr(index, kind)(rows[left], rows[right]), full.ravel())
    assert_neighbors_of(index.neighbors(k=5, kind=kind), full, kind, same_rows=True)
    assert_neighbors_of(index.neighbors(rows[::-1], k=count, kind=kind), full[::-1], kind, same_rows=False)
    assert_pairs_of(index.pairs, full, kind, wanted=~np.tri(count, dtype=bool))
    assert_pairs_of(lambda **threshold: index.pairs(rows[::-1], **threshold), full[::-1], kind)
    return full
