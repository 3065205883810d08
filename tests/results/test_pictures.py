import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from proxim.errors import InputError
from proxim.results import Matrix, pictures
from proxim.results.scaling import plane_coordinates


@pytest.mark.parametrize("count", [3, 520])
def test_classical_scaling_recovers_a_plane(count):
    distances = pdist(np.random.default_rng(0).normal(size=(count, 2)))
    points, shares = plane_coordinates(squareform(distances))
    np.testing.assert_allclose(pdist(points), distances, atol=1e-10)
    assert shares.sum() == pytest.approx(1)


def test_a_heat_map_groups_clusters_and_keeps_labels_as_text(tmp_path):
    labels = [r"$\nonsense$", "far", "<b>", "farther"]
    matrix = Matrix(pdist([[0], [10], [1], [12]]), labels)
    axes = matrix.plot(path=tmp_path / "m.svg").axes[0]
    order = [label.get_text() for label in axes.get_yticklabels()]
    assert {"far", "farther"} in (set(order[:2]), set(order[2:]))
    assert np.array_equal(axes.images[0].get_array(), matrix[order, order])
    assert "<svg" in (tmp_path / "m.svg").read_text()


def test_signed_similarities_are_centred_on_zero():
    matrix = Matrix([0.9, 0.5, 0.7], kind="similarity", bounds=(-1, 1))
    assert matrix.plot().axes[0].images[0].get_clim() == (-1, 1)


def test_rectangles_gaps_and_samples(monkeypatch):
    assert Matrix([[1, np.nan, np.inf]]).plot()._repr_png_().startswith(b"\x89PNG")
    figure = Matrix([1, 2, np.nan, 2, np.nan, np.nan]).plot("map")
    assert len(figure.axes[0].collections[0].get_offsets()) == 3 and figure.get_suptitle().endswith("values: 1")
    monkeypatch.setattr(pictures, "MOST_ROWS", 4)
    assert "sample of 4 x 4" in Matrix(np.arange(45)).plot().get_suptitle()


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1], {"kind": "heat map"}, "Did you mean"),
        ([1], {"path": "m.csv"}, "End the name"),
        ([[1, 2]], {"kind": "map"}, "symmetric"),
        ([[np.nan]], {}, "nothing to draw"),
    ],
)
def test_what_cannot_be_drawn(values, options, message):
    with pytest.raises(InputError, match=message):
        Matrix(values).plot(**options)
