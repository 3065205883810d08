import numpy as np
import pytest

from proxim.results import Matrix, Pairs, check

LABELS = ["\x1b[2J", "<b>$x$</b>", "two\nlines\u202e"]


def test_a_small_matrix_is_shown_whole_and_aligned():
    assert repr(Matrix([[0, 0.5], [1e-9, np.nan]], ["a", "한글"], measure="gower")).splitlines() == [
        "Matrix: 2 x 2, gower distance",
        "             a    한글",
        "   a    0.0000  0.5000",
        "한글  1.00e-09     NaN",
    ]


@pytest.mark.parametrize("width", [40, 61, 80, 200])
@pytest.mark.parametrize("height", [5, 24])
def test_tables_fit_the_terminal(width, height):
    labels = [f"{'long ' * 30}{row}" for row in range(100)]
    values, rows = np.random.default_rng(0).random((100, 100)), np.arange(100)
    for result in (
        Matrix(values, labels),
        Pairs(rows, rows, values[0], labels, labels, (100, 100), False, "distance", "m"),
    ):
        lines = result.to_text(width, height).splitlines()
        assert len(lines) == height and max(map(len, lines)) <= width and "99" in lines[-1]


def test_labels_stay_text():
    matrix = Matrix([-1, 1, 9], LABELS)
    for result in (matrix, check(matrix)):
        assert repr(result).replace("\n", "").isprintable() and r"\x1b[2J" in repr(result)
        assert "&lt;b&gt;<span>$</span>x" in result._repr_html_() and "<b>" not in result._repr_html_()
