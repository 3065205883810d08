"""NeighborsTransformer against scikit-learn's own transformers and checks, and results passed to other libraries."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from sklearn.cluster import DBSCAN, HDBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer, RadiusNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import proxim
from proxim import InputError
from proxim.sklearn import NeighborsTransformer

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")

random = np.random.default_rng(0)
ROWS = random.normal(size=(40, 4))
SEGMENT = np.arange(90) % 3
MIXED = pd.DataFrame(
    {
        "customer_id": random.permutation(90),
        "income": np.where(random.random(90) < 0.1, np.nan, SEGMENT * 3e4 + random.normal(0, 3e3, 90)),
        "town": np.array(["north", "south", "west"])[SEGMENT],
        "size": pd.Categorical.from_codes(SEGMENT, ["S", "M", "L"], ordered=True),
        "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(SEGMENT * 400 + random.integers(0, 99, 90), "D"),
        "member": SEGMENT == 1,
    }
)


@estimator_checks.parametrize_with_checks(
    [NeighborsTransformer(), NeighborsTransformer(radius=0.4, mode="connectivity", measure="gower")]
)
@pytest.mark.filterwarnings("ignore::proxim.UndefinedWarning")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_scikit_learns_checks_of_column_names():
    for check in (
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ):
        check("NeighborsTransformer", NeighborsTransformer())


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize(
    ("theirs", "size"), [(KNeighborsTransformer, {"n_neighbors": 3}), (RadiusNeighborsTransformer, {"radius": 1.2})]
)
def test_the_graph_is_scikit_learns(theirs, size, mode):
    ours = NeighborsTransformer(mode=mode, measure="minkowski", options={"p": 3}, **size).fit(ROWS[:30])
    found, expected = ours.transform(ROWS[20:]), theirs(mode=mode, p=3, **size).fit(ROWS[:30]).transform(ROWS[20:])
    assert (type(found), found.shape) == (type(expected), expected.shape)
    assert_array_equal(found.indptr, expected.indptr)
    assert_allclose(found.data, expected.data, rtol=1e-12)
    assert_allclose(found.toarray(), expected.toarray(), rtol=1e-12)


@pytest.mark.parametrize("frame", [lambda table: table, pl.from_pandas], ids=["pandas", "polars"])
def test_classifying_a_mixed_table(frame):
    labels = np.where(np.random.default_rng(1).random(90) < 0.3, 0, SEGMENT)  # noise makes each neighbor count
    train, test = frame(MIXED[:60]), frame(MIXED[60:])
    model = make_pipeline(NeighborsTransformer(5), KNeighborsClassifier(5, metric="precomputed"))
    dense = KNeighborsClassifier(5, metric="precomputed").fit(proxim.distance_matrix(train), labels[:60])
    assert_array_equal(
        model.fit(train, labels[:60]).predict_proba(test), dense.predict_proba(proxim.distance_matrix(test, train))
    )


def test_a_grid_search_over_the_options():
    model = make_pipeline(NeighborsTransformer(3), KNeighborsClassifier(3, metric="precomputed"))
    table = MIXED[["town"]].assign(noise=np.random.default_rng(2).random(90))
    choices = [{"weights": {"town": 0}}, {"weights": {"noise": 0}}]
    search = GridSearchCV(model, {"neighborstransformer__options": choices}, cv=3, error_score="raise")
    assert (search.fit(table, SEGMENT).best_index_, search.best_score_) == (1, 1)


def test_clustering_a_mixed_table():
    model = make_pipeline(NeighborsTransformer(radius=0.15), DBSCAN(eps=0.15, metric="precomputed"))
    assert_array_equal(model.fit_predict(MIXED), SEGMENT)


def test_a_matrix_goes_to_linkage_and_hdbscan():
    assert_allclose(linkage(proxim.distance_matrix(ROWS, condensed=True), "ward"), linkage(pdist(ROWS), "ward"))
    tree = linkage(proxim.distance_matrix(MIXED, condensed=True), "average")
    assert adjusted_rand_score(fcluster(tree, 3, "maxclust"), SEGMENT) == 1
    clusters = HDBSCAN(10, metric="precomputed", copy=True).fit_predict(proxim.distance_matrix(MIXED))
    assert adjusted_rand_score(clusters, SEGMENT) == 1


def test_arrays_of_text_and_sets():
    words = np.array([["a", "x"], ["a", "y"], ["b", "z"]], object)
    assert NeighborsTransformer(2).fit_transform(words).toarray().tolist() == [[0, 0.5, 1], [0.5, 0, 1], [1, 1, 0]]
    assert NeighborsTransformer().fit_transform([[0, "x"], [1, "x"], [4, "y"]])[[0]].data.tolist() == [0, 1 / 8, 1]
    fitted = NeighborsTransformer(radius=0.5).fit(proxim.from_sets([{"tea"}, {"tea", "milk"}, {"salt"}]))
    assert fitted.transform(proxim.from_sets([{"tea", "jam"}])).toarray().tolist() == [[0.5, 0, 0]]


def test_dropped_rows_keep_their_places():
    graph = NeighborsTransformer(1, options={"missing": "drop"}).fit_transform([[np.nan], [0], [2]])
    assert graph.toarray().tolist() == [[0, 0, 0], [0, 0, 2], [0, 2, 0]]


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_neighbors": 0},
        {"radius": "wide"},
        {"mode": "near"},
        {"measure": "euclidian"},
        {"measure": "kulczynski_1"},
        {"options": ["missing"]},
        {"options": {"between": "columns"}},
        {"options": {"colour": "red"}},
    ],
    ids=str,
)
def test_wrong_parameters_are_refused_by_fit(parameters):
    with pytest.raises(InputError):
        NeighborsTransformer(**parameters).fit(ROWS > 0)
