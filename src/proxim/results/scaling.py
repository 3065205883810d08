"""Classical scaling: points whose Euclidean distances come closest to given ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def centred_products(distances: NDArray[Any]) -> NDArray[np.float64]:
    """Return the dot products that points centred on their mean would need to lie at these distances."""
    products: NDArray[np.float64] = np.square(distances, dtype=np.float64)
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    products *= -0.5
    return products


def plane_coordinates(distances: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return two coordinates for each of at least two rows, and each axis's share of the total variance."""
    from scipy.linalg import eigh
    from scipy.sparse.linalg import eigsh

    n, scale = len(distances), float(distances.max())
    if scale <= 0:
        return np.zeros((n, 2)), np.zeros(2)
    products = centred_products(distances / scale)
    if n > 500:
        variances, axes = eigsh(products, 2, which="LA", v0=np.random.default_rng(0).normal(size=n))
    else:
        variances, axes = (part[..., -2:] for part in eigh(products))
    variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])  # An axis has no direction of its own; fix one.
    return axes * np.sqrt(variances) * scale, variances / max(products.trace(), variances.sum())
