"""Rotates loadings towards simple structure. Every method starts from the unrotated solution, as R does."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.spectrum import positive_signs

Rotation = Literal["varimax", "quartimax", "equamax", "promax", "oblimin", "none"]

MAX_ITERATIONS = 20_000
_PROMAX_POWER = 4
_SMALL_STEP = 0.01


def rotation_matrix(loadings: Floats, method: Rotation, *, normalize: bool = True) -> Floats | None:
    """T, such that `loadings @ T` is the pattern and inv(T'T) the factor correlations; None if not converged.

    Factors come largest first by their sums of squared loadings, signed to sum above zero. `normalize`
    is Kaiser's: every variable counts alike, whatever its communality.
    """
    n_factors = loadings.shape[1]
    methods: dict[Rotation, Callable[[Floats], Floats | None]] = {
        "varimax": lambda rows: _orthomax(rows, 1),
        "quartimax": lambda rows: _orthomax(rows, 0),
        "equamax": lambda rows: _orthomax(rows, n_factors / 2),
        "promax": _promax,
        "oblimin": _oblimin,
        "none": lambda rows: np.eye(n_factors),
    }
    if method not in methods:
        raise ValueError(f"Expected a rotation among {', '.join(methods)}, not {method!r}")
    if n_factors == 1:
        return np.eye(1)
    matrix = methods[method](unit_rows(loadings) if normalize else loadings)
    if matrix is None:
        return None
    pattern = loadings @ matrix
    order = np.argsort(-(pattern**2).sum(axis=0), kind="stable")
    return (matrix * positive_signs(pattern))[:, order]


def unit_rows(matrix: Floats) -> Floats:
    """Each row scaled to length 1. A row of zeros stays."""
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return np.asarray(matrix / np.where(lengths > 0, lengths, 1))


def _orthomax(loadings: Floats, gamma: float) -> Floats | None:
    """Jennrich's (2001) iteration: step to the orthogonal matrix nearest the criterion's gradient."""
    n_variables, n_factors = loadings.shape
    columns = np.ascontiguousarray(loadings.T)
    products = gamma / n_variables * columns @ loadings
    matrix: Floats = np.eye(n_factors)
    step, damping = np.zeros_like(matrix), 0.0
    for _ in range(MAX_ITERATIONS):
        rotated = matrix.T @ columns
        squares = rotated * rotated
        gradient = columns @ (squares * rotated).T - products @ matrix * squares.sum(axis=1)
        left, sizes, right = np.linalg.svd(gradient + damping * matrix)
        last_step, step = step, left @ right - matrix
        matrix = matrix + step
        if np.abs(step).max() < 1e-10:
            return np.asarray(matrix)
        now, along, before = np.vdot(step, step), np.vdot(step, last_step), np.vdot(last_step, last_step)
        # The plain iteration can swing between two points for ever, above all for equamax.
        if along < -0.5 * before:
            damping += 0.25 * sizes.mean()
        # Near the end, steps shrink along one line by a steady ratio. Their sum can be taken at once (Aitken).
        elif now < min(before, _SMALL_STEP**2) and along > 0.995 * np.sqrt(now * before):
            left, _, right = np.linalg.svd(matrix + step * min(along / (before - along), 3 * _SMALL_STEP / now**0.5))
            matrix, step = left @ right, np.zeros_like(step)
    return None


def _promax(loadings: Floats) -> Floats | None:
    """Varimax, then the oblique least-squares fit to its loadings raised to a power."""
    varimax = _orthomax(loadings, 1)
    if varimax is None:
        return None
    rotated = loadings @ varimax
    fit = np.linalg.lstsq(rotated, rotated * np.abs(rotated) ** (_PROMAX_POWER - 1))[0]
    if np.linalg.matrix_rank(fit) < len(fit):
        return None
    return np.asarray(varimax @ fit * np.linalg.norm(np.linalg.inv(fit), axis=1))


def _oblimin(loadings: Floats) -> Floats | None:
    """Direct oblimin with gamma 0, by Jennrich's (2002) gradient projection over unit-length axes."""

    def evaluate(axes: Floats) -> tuple[float, Floats]:
        inverse = np.linalg.inv(axes)
        pattern = loadings @ inverse.T
        squares = pattern**2
        on_other_factors = squares.sum(axis=1, keepdims=True) - squares
        gradient = -(pattern.T @ (pattern * on_other_factors) @ inverse).T
        return float((squares * on_other_factors).sum()) / 4, gradient - axes * (axes * gradient).sum(axis=0)

    axes: Floats = np.eye(loadings.shape[1])
    step_size = 1.0
    criterion, gradient = evaluate(axes)
    for _ in range(MAX_ITERATIONS):
        steepness = float(np.vdot(gradient, gradient))
        # A line search cannot see gains below the criterion's own rounding, so this is as far as it goes.
        if steepness < 1e-13 * max(1, criterion) ** 2:
            return np.linalg.inv(axes).T
        step_size *= 2
        for _halving in range(40):
            trial = unit_rows((axes - step_size * gradient).T).T
            trial_criterion, trial_gradient = evaluate(trial)
            if criterion - trial_criterion > 0.5 * steepness * step_size:
                break
            step_size /= 2
        else:
            return np.linalg.inv(axes).T if steepness < 1e-10 * max(1, criterion) ** 2 else None
        axes, criterion, gradient = trial, trial_criterion, trial_gradient
    return None
