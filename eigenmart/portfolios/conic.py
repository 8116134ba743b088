"""Builds a conic program a block of rows at a time, and has Clarabel solve it."""

from collections.abc import Iterable, Sequence
from typing import Any

import clarabel
import numpy as np
from scipy.sparse import coo_array, csc_array

from eigenmart.numerics.arrays import Floats, Ints

Cells = tuple[Ints, Ints, Floats]  # of a sparse matrix: rows, variables and values
# The second is for the rare problem on which the solver stalls short of the first.
_PRECISIONS = (1e-9, 1e-7)
_SOLVED = (clarabel.SolverStatus.Solved, clarabel.SolverStatus.AlmostSolved)


def diagonal(variables: Ints, value: Floats | float = 1) -> Cells:
    return np.arange(len(variables)), variables, np.broadcast_to(value, variables.shape).astype(float)


def scaled(terms: Iterable[Cells], factor: float) -> list[Cells]:
    return [(rows, variables, values * factor) for rows, variables, values in terms]


class Program:
    """Minimises x'Px + q'x. Each block of rows, a constant plus some terms, must lie in a cone."""

    def __init__(self) -> None:
        self.linear: list[Cells] = []  # q, whatever their rows
        self.quadratic: list[Cells] = []  # P, with variables for rows too
        self._n_variables = self._n_rows = 0
        self._cells: list[Cells] = []
        self._constants: list[Floats] = []
        self._cones: list[Any] = []

    def variables(self, count: int) -> Ints:
        self._n_variables += count
        return np.arange(self._n_variables - count, self._n_variables)

    def zero(self, constants: Floats, terms: Sequence[Cells]) -> slice:
        return self._add(constants, terms, clarabel.ZeroConeT(len(constants)))

    def nonnegative(self, constants: Floats, terms: Sequence[Cells]) -> slice:
        return self._add(constants, terms, clarabel.NonnegativeConeT(len(constants)))

    def within_norm(self, constants: Floats, terms: Sequence[Cells]) -> slice:
        """The first row is at least the length of the others."""
        return self._add(constants, terms, clarabel.SecondOrderConeT(len(constants)))

    def solve(self) -> tuple[Floats, Floats] | None:
        """The variables, and each row's dual. None if the solver finds no solution."""
        n = self._n_variables
        rows, variables, values = _joined(self.quadratic)
        is_upper = rows <= variables
        squares = _matrix((rows[is_upper], variables[is_upper], 2 * values[is_upper]), n, n)
        _, variables, values = _joined(self.linear)
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.direct_solve_method, settings.iterative_refinement_max_iter = False, "qdldl", 3
        constraints = -_matrix(_joined(self._cells), self._n_rows, n), np.concatenate([[], *self._constants])
        linear = np.bincount(variables, values, n).astype(float)
        for precision in _PRECISIONS:
            settings.tol_feas = settings.tol_gap_abs = settings.tol_gap_rel = precision
            solution = clarabel.DefaultSolver(squares, linear, *constraints, self._cones, settings).solve()
            if solution.status in _SOLVED:
                return np.array(solution.x), np.array(solution.z)
            if solution.status == clarabel.SolverStatus.PrimalInfeasible:
                break
        return None

    def _add(self, constants: Floats, terms: Sequence[Cells], cone: object) -> slice:
        first, self._n_rows = self._n_rows, self._n_rows + len(constants)
        if len(constants):
            self._cells += [(rows + first, variables, values) for rows, variables, values in terms]
            self._constants.append(constants)
            self._cones.append(cone)
        return slice(first, self._n_rows)


def _joined(terms: Sequence[Cells]) -> Cells:
    rows, variables, values = map(np.concatenate, zip(diagonal(np.arange(0)), *terms, strict=True))
    return rows, variables, values


def _matrix(cells: Cells, n_rows: int, n_columns: int) -> csc_array:
    return coo_array((cells[2], cells[:2]), shape=(n_rows, n_columns)).tocsc()
