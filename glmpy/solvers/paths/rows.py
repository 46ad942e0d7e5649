"""The passes over the rows that a penalised path makes."""

from functools import partial
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Floats, Mask
from glmpy.engine.matrix import Packed, Plain
from glmpy.engine.rows import Block, LocalRows, Rows
from glmpy.families.family import Family
from glmpy.solvers.newton import Likelihood, RowDerivatives

TYPICAL_ROWS = 100  # from each block: their mean is near enough to the centre, which only has to save digits
CONSTANT = 1e-12  # of a column's mean square: a smaller variance is rounding


class FamilyLikelihood(NamedTuple):
    """A glm's family as a likelihood, with Fisher's information."""

    family: Family

    def derivatives(self, y: Floats, eta: Floats) -> RowDerivatives:
        loss, score, weight = self.family.row_loss(y, eta[0])
        information = np.full(len(y), weight) if isinstance(weight, float) else weight
        return RowDerivatives(loss, score[None], information[None, None])


def derivatives_at(likelihood: Likelihood, coef: Floats, block: Block) -> RowDerivatives:
    """Those of a block's rows. The coefficients are linear predictors by columns."""
    return likelihood.derivatives(block.y, block.predictor(coef))


def half_deviance(block: Block, loss: Floats) -> float:
    """A block's, from the loss of each row."""
    return float(block.total(loss) + (0 if block.loss_constant is None else block.total(block.loss_constant)))


def _typical_totals(block: Block) -> tuple[int, Floats]:
    X = block.X.take(slice(0, None, max(block.size // TYPICAL_ROWS, 1))).packed()
    totals = np.zeros(X.width)
    totals[X.parts[0].columns] = X.values.sum(axis=1)
    return X.size, totals


def _shifted(shift: Floats, block: Block) -> Block:
    X = block.design
    columns = X.parts[0].columns
    values = np.subtract(X.values, shift[columns, None], out=None if X is block.X else X.values)
    return block.with_matrix(Packed(Plain(columns, values), X.coded, X.width))


def centred(rows: Rows, width: int, intercept: bool) -> tuple[Rows, Floats]:
    """The rows with their dense columns moved near zero, where an intercept makes up for that; and the shifts."""
    shift = np.zeros(width)
    if intercept:
        count, totals = rows.reduce(_typical_totals)
        shift[1:] = totals[1:] / count
    return rows.map(partial(_shifted, shift)), shift


def unshifted(coef: Floats, shift: Floats) -> Floats:
    """The coefficients of the user's own columns, from those of the shifted ones."""
    own = coef.copy()
    own[:, 0] -= coef @ shift
    return own


def chosen_rows(rows: LocalRows, is_chosen: Mask) -> LocalRows:
    """Some of the rows."""
    blocks = (block.take(np.flatnonzero(own)).packed() for block, own in rows.beside(is_chosen))
    return LocalRows(block for block in blocks if block.size)


def _sums(block: Block) -> tuple[float, Floats, Floats]:
    X = block.design
    w = block.weights()
    return float(w.sum()), X.transpose_times(w), X.column_squares(w)


class ColumnSums(NamedTuple):
    """Under the prior weights."""

    weight: float
    totals: Floats
    squares: Floats

    @classmethod
    def of(cls, rows: Rows) -> "ColumnSums":
        """Over some rows."""
        return cls(*rows.reduce(_sums))

    def less(self, other: "ColumnSums") -> "ColumnSums":
        """Without some of the rows. What is left only by rounding is nothing."""
        squares = self.squares - other.squares
        squares[squares <= CONSTANT * self.squares] = 0
        return ColumnSums(self.weight - other.weight, self.totals - other.totals, squares)

    @property
    def variances(self) -> Floats:
        """With the total weight for a divisor; exactly zero for a constant column."""
        mean_squares = self.squares / self.weight
        variances = mean_squares - (self.totals / self.weight) ** 2
        return np.where(variances > CONSTANT * mean_squares, variances, 0)
