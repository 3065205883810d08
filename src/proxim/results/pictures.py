"""Draw a matrix as a heat map ordered by clustering, or as a map by classical scaling."""

from __future__ import annotations

import io
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.errors import InputError, import_extra, suggestion
from proxim.files.atomic import atomic_file
from proxim.results.display import plain
from proxim.results.labels import label_at
from proxim.results.layout import upper_triangle
from proxim.results.matrix import Matrix
from proxim.results.result import quantity
from proxim.results.scaling import plane_coordinates

import_extra("matplotlib", "plot")

from matplotlib import colormaps  # noqa: E402
from matplotlib.axes import Axes  # noqa: E402
from matplotlib.collections import LineCollection  # noqa: E402
from matplotlib.colors import Colormap  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

Array = NDArray[Any]

MOST_ROWS = 6000  # Clustering takes time and memory by the square of this; a larger matrix is sampled evenly.
MOST_CELLS = 1000  # along each side of a heat map, about its pixels
MOST_LABELS = 60
MOST_NUMBERED = 15


class Picture(Figure):
    """A figure that a notebook shows by itself. It is unknown to pyplot, so it needs no window and never piles up."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def plot(matrix: Matrix, kind: str, path: str | PathLike[str] | None) -> Figure:
    """Draw the picture, and save it if there is a path."""
    painters = {"heatmap": _heatmap, "map": _map}
    if str(kind) not in painters:
        hint = suggestion(kind, painters) or " To save it, pass path=."
        raise InputError(f"A picture's kind is 'heatmap' or 'map', not {kind!r}.{hint}")
    figure = Picture(figsize=(9, 8), dpi=130, layout="constrained")
    formats = figure.canvas.get_supported_filetypes()
    if path is not None and Path(str(path)).suffix[1:].lower() not in formats:
        raise InputError(f"Cannot save a picture as {path}. End the name with .png, .svg or .pdf.")
    if 0 in matrix.shape:
        raise InputError("The matrix is empty, so there is nothing to draw.")
    shown = _sample(matrix)
    note = painters[kind](figure, shown)
    title = f"{quantity(matrix.kind, matrix.measure)}, {matrix.shape[0]:,} x {matrix.shape[1]:,}"
    if shown is not matrix:
        title += f" (an even sample of {shown.shape[0]:,} x {shown.shape[1]:,})"
    figure.suptitle(plain(title, 100) + note, parse_math=False, usetex=False)
    if path is not None:
        with atomic_file(path) as file:
            figure.savefig(file, format=Path(path).suffix[1:].lower())
    return figure


def _spread(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _sample(matrix: Matrix) -> Matrix:
    if max(matrix.shape) <= MOST_ROWS:
        return matrix
    rows, columns = (_spread(count, MOST_ROWS) for count in matrix.shape)
    values = np.concatenate([matrix.take(band, columns) for band in np.array_split(rows, 1 + len(rows) // 200)])
    labels = [label_at(matrix.row_labels, at) for at in rows], [label_at(matrix.column_labels, at) for at in columns]
    return Matrix.computed(values, *labels, matrix.kind, matrix.measure, matrix.bounds, matrix._symmetric)


def _heatmap(figure: Figure, matrix: Matrix) -> str:
    values = matrix.square()
    finite = np.isfinite(values)
    low, high = (values.min(where=finite, initial=np.inf), values.max(where=finite, initial=-np.inf))
    if low > high:
        raise InputError("The matrix has no finite value, so there is nothing to draw.")
    row_tree, column_tree = _trees(matrix, values, low, high)

    layout = figure.add_gridspec(2, 2, width_ratios=(1, 7), height_ratios=(1, 7), wspace=0, hspace=0)
    axes = figure.add_subplot(layout[1, 1])
    rows = _dendrogram(figure.add_subplot(layout[1, 0], sharey=axes), row_tree, sideways=True)
    columns = _dendrogram(figure.add_subplot(layout[0, 1], sharex=axes), column_tree, sideways=False)
    cells = values[np.ix_(rows[_spread(len(rows), MOST_CELLS)], columns[_spread(len(columns), MOST_CELLS)])]
    colors, start, end = _color_scale(matrix, cells, float(low), float(high))
    extent = (-0.5, len(columns) - 0.5, len(rows) - 0.5, -0.5)
    clipped = np.clip(cells, start, end)  # Matplotlib would draw an infinite value as a gap.
    image = axes.imshow(clipped, colors, vmin=start, vmax=end, aspect="auto", interpolation="nearest", extent=extent)
    beyond = ("neither", "min", "max", "both")[bool((values < start).any()) + 2 * bool((values > end).any())]
    bar = figure.colorbar(image, ax=axes, shrink=0.6, extend=beyond, label=matrix.kind, pad=0.02)
    bar.ax.spines[:].set_visible(False)

    axes.yaxis.tick_right()
    for axis, order, labels in ((axes.yaxis, rows, matrix.row_labels), (axes.xaxis, columns, matrix.column_labels)):
        places = np.arange(0, len(order), 1 if len(order) <= MOST_LABELS else -(-len(order) // 30))
        names = [plain(label_at(labels, at), 24) for at in order[places]]
        crowded = axis is axes.xaxis and len(names) * (1 + max(map(len, names))) > 64
        size = 10 if len(order) <= 30 else 7
        axis.set_ticks(places, names, rotation=90 * crowded, fontsize=size, parse_math=False, usetex=False)
    axes.tick_params(length=0 if max(matrix.shape) <= MOST_LABELS else 2, pad=5)
    axes.spines[:].set_visible(False)
    if max(matrix.shape) <= MOST_NUMBERED:
        _write_values(axes, cells, np.asarray(colors(image.norm(clipped))))
    return "\ngrey cells are undefined" if np.isnan(values).any() else ""


def _write_values(axes: Axes, cells: Array, backgrounds: Array) -> None:
    """Write each value in its cell, all with the decimals that suit a typical one."""
    sizes = np.abs(cells[np.isfinite(cells) & (cells != 0)])
    power = int(np.floor(np.log10(np.quantile(sizes, 0.75)))) if len(sizes) else 0
    form = f"z.{max(0, (1 if power < 0 else 2) - power)}f" if -3 <= power <= 4 else ".0e"
    for (i, j), value in np.ndenumerate(cells):
        color = "black" if backgrounds[i, j, :3] @ (0.3, 0.6, 0.1) > 0.5 else "white"
        text = "" if np.isnan(value) else format(value, form if abs(value) < 1e6 else ".0e") if value else "0"
        axes.text(j, i, text, ha="center", va="center", fontsize=9 if max(cells.shape) <= 12 else 8, color=color)


def _trees(matrix: Matrix, values: Array, low: float, high: float) -> tuple[Array, Array]:
    """Cluster the rows and the columns. Gaps are filled for the sake of the order alone."""
    from scipy.cluster.hierarchy import linkage

    def far(cells: Array) -> Array:
        """Return distances from 0 to 1, with undefined pairs farthest apart."""
        scaled = (np.clip(cells, low, high) - low) / (high - low or 1)
        return np.nan_to_num(scaled if matrix.kind == "distance" else 1 - scaled, nan=1, copy=False)  # type: ignore[no-any-return]

    def tree(condensed: Array, count: int) -> Array:
        return linkage(condensed, "average", optimal_ordering=count <= 400) if count > 1 else np.empty((0, 4))

    def profile_tree(profiles: Array) -> Array:
        profiles = profiles[:, _spread(profiles.shape[1], 500)].astype(np.float64)
        squares = profiles @ profiles.T
        norms = squares.diagonal().copy()
        squares *= -2
        squares += norms
        squares += norms[:, None]
        return tree(np.sqrt(np.maximum(upper_triangle(squares), 0)), len(profiles))

    if matrix.symmetric:
        return (tree(far(matrix.condensed()), len(matrix)),) * 2
    # The rows of two different tables have no distances among themselves here, so similar profiles go together.
    distances = far(values)
    return profile_tree(distances), profile_tree(distances.T)


def _dendrogram(axes: Axes, tree: Array, *, sideways: bool) -> Array:
    """Draw a linkage and return the order of its leaves. SciPy's own drawing recurses too deep on long chains."""
    from scipy.cluster.hierarchy import leaves_list

    n = len(tree) + 1
    order = leaves_list(tree) if n > 1 else np.zeros(1, np.intp)
    place, height = np.empty(2 * n - 1), np.concatenate([np.zeros(n), tree[:, 2]])
    place[order] = np.arange(n)
    links = []
    for node, (a, b) in enumerate(tree[:, :2].astype(int), n):
        place[node] = (place[a] + place[b]) / 2
        link = np.array([place[[a, a, b, b]], height[[a, node, node, b]]]).T
        links.append(link[:, ::-1] if sideways else link)
    axes.add_collection(LineCollection(links, colors="0.25", linewidths=1 if n <= 100 else 0.5), autolim=False)
    top = 1.03 * height.max() or 1
    axes.set(**({"xlim": (top, 0)} if sideways else {"ylim": (0, top)}))
    axes.set_axis_off()
    return order


def _color_scale(matrix: Matrix, cells: Array, low: float, high: float) -> tuple[Colormap, float, float]:
    """Return colors and their range: around 0 for signed similarities, and otherwise with close pairs bright."""
    lowest, highest = matrix.bounds or (low, high)
    if matrix.kind == "similarity" and lowest < 0 < highest:
        end = highest if np.isfinite(highest) else max(-low, high)
        end = max(end, -low) or 1
        return colormaps["RdBu_r"].with_extremes(bad="0.55"), -end, end
    if matrix.kind == "distance" and cells.size > 1000 and np.isfinite(cells).any():
        # A few outlying rows should not leave all others in one color.
        usual = float(np.quantile(cells[np.isfinite(cells)], 0.98))
        high = usual if low < usual < 0.75 * high else high
    colors = colormaps["viridis_r" if matrix.kind == "distance" else "viridis"].with_extremes(bad="0.75")
    return colors, low, high if high > low else low + 1


def _map(figure: Figure, matrix: Matrix) -> str:
    matrix._require_symmetric("A map")
    values = matrix.square()
    rows = _complete_rows(values)
    if len(rows) < 2:
        raise InputError("A map needs at least two rows with a finite value between them.")
    values = values[np.ix_(rows, rows)] if len(rows) < len(values) else values
    if matrix.kind == "similarity":  # Taken as dot products, which for cosines gives the chord distance.
        own = np.nan_to_num(values.diagonal(), nan=np.nan, posinf=np.nan)
        own = np.where(np.isnan(own), values.max(where=np.isfinite(values), initial=-np.inf), own)
        distances = np.sqrt(np.maximum(own[:, None] + own - 2 * values, 0))
    else:
        distances = values - min(0, np.nanmin(values))
    np.fill_diagonal(distances, 0)
    points, shares = plane_coordinates(distances)

    axes = figure.add_subplot()
    size, opacity = (40, 0.9) if len(rows) <= MOST_LABELS else (16, 0.7) if len(rows) <= 1000 else (5, 0.4)
    axes.scatter(points[:, 0], points[:, 1], size, alpha=opacity, linewidths=0)
    axes.set_aspect("equal", "datalim")
    axes.margins(0.1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(**{f"{axis}label": f"axis {at + 1} ({shares[at]:.0%} of the variance)" for at, axis in enumerate("xy")})
    _label_points(axes, points, [plain(label_at(matrix.row_labels, row), 24) for row in rows])
    left_out = len(matrix) - len(rows)
    return f"\nrows left out for undefined or infinite values: {left_out:,}" if left_out else ""


def _complete_rows(values: Array) -> Array:
    """Return rows among which every value is finite, by leaving out those with the most gaps first."""
    gaps = ~np.isfinite(values)
    np.fill_diagonal(gaps, False)
    counts, kept = gaps.sum(axis=1), np.ones(len(values), bool)
    while counts.max() > 0:
        worst = counts.argmax()
        counts -= gaps[worst]
        counts[worst], kept[worst] = 0, False
    return np.flatnonzero(kept)


def _label_points(axes: Axes, points: Array, names: list[str]) -> None:
    """Name every point of a small map, and the outermost of a large one."""
    chosen: Any = range(len(points))
    if len(points) > MOST_LABELS:
        angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
        chosen = np.unique((points @ np.array([np.cos(angles), np.sin(angles)])).argmax(axis=0))
    size, middle = np.ptp(points, axis=0).max(), (points[:, 0].min() + points[:, 0].max()) / 2
    stacks: dict[int, list[int]] = {}  # Points too close for a name each share a stack of names.
    for at in chosen:
        near = (
            other for other in stacks if (np.abs(points[other] - points[at]) <= size * np.array([0.05, 0.025])).all()
        )
        stacks.setdefault(next(near, at), []).append(at)
    for stack in stacks.values():
        stack.sort(key=lambda at: -points[at, 1])
        text = "\n".join(names[at] for at in stack[:5]) + f"\nand {len(stack) - 5} more" * (len(stack) > 5)
        x, y = points[stack].T
        # Inwards, so that none is cut off.
        side, shift, edge = ("right", -6, x.min()) if x.mean() > middle else ("left", 6, x.max())
        label = axes.annotate(text, (edge, y.mean()), (shift, 0), textcoords="offset points", ha=side, va="center")
        label.set(fontsize=9, parse_math=False, usetex=False, in_layout=False)
