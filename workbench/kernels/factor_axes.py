"""What follows a factor model's fit: turning its axes, and scoring samples on them."""

import numpy as np

from workbench.kernels.arrays import Matrix, Vector

MAX_SWEEPS = 2000


def varimax(loadings: Matrix) -> Matrix:
    """Return the rotation that maximises the variance of the squared, row-normalised loadings."""
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    turned = loadings / np.where(lengths > 0, lengths, 1.0)
    rotation = np.eye(loadings.shape[1])
    planes = np.transpose(np.triu_indices(len(rotation), 1))
    for _ in range(MAX_SWEEPS):
        largest = 0.0
        for plane in planes:
            squares = (turned[:, plane] @ [1, 1j]) ** 2
            moment = np.sum((squares - squares.mean()) ** 2)
            angle = float(np.angle(moment + 1e-12)) / 4
            turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
            turned[:, plane], rotation[:, plane] = (
                turned[:, plane] @ turn,
                rotation[:, plane] @ turn,
            )
            largest = max(largest, abs(angle))
        if largest < 1e-10:
            break
    return rotation


def score_weights(loadings: Matrix, unique: Vector, kind: str) -> Matrix:
    """Return the projection (p, m) to ``"bartlett"`` (unbiased) or ``"regression"`` scores."""
    sd = np.sqrt(unique)[:, None]
    left, singular, right = np.linalg.svd(loadings / sd, full_matrices=False)
    if kind == "regression":
        gains = singular / (1 + singular**2)
    else:
        gains = 1 / np.where(singular > 1e-12 * singular[0], singular, np.inf)
    return (left * gains) @ right / sd
