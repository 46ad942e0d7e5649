from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from glmpy import (
    lm,
)


def exact_least_squares(X, y):
    rows = [[Fraction(v) for v in row] for row in np.c_[X, y].tolist()]
    width = X.shape[1]
    system = [[sum(r[i] * r[j] for r in rows) for j in range(width + 1)] for i in range(width)]
    for i in range(width):
        system[i] = [v / system[i][i] for v in system[i]]
        system = [row if k == i else [a - row[i] * b for a, b in zip(row, system[i])] for k, row in enumerate(system)]
    return [float(row[-1]) for row in system]


@pytest.mark.parametrize(
    ("start", "degree", "noise"), [(0, 5, 0), (0, 5, 1e7), (0, 9, 10), (2000, 3, 1), (1.7e9, 1, 1)]
)
def test_ill_conditioned_least_squares_keeps_its_digits(start, degree, noise):
    x = start + np.arange(25.0)
    X = np.vander(x, degree + 1, increasing=True)
    y = X.sum(axis=1) + noise * np.random.default_rng(1).normal(size=25)
    assert_allclose(lm("y ~ 0 + X").coef, exact_least_squares(X, y), rtol=1e-12)


@pytest.mark.parametrize("rows", [50, 70_000])
def test_aliasing_is_told_from_mere_collinearity(rows):
    rng = np.random.default_rng(2)
    x, z, y, g = *rng.normal(size=(3, rows)), rng.integers(0, 20, rows)
    begin = 1.7e9 + 1e5 * x
    end = begin + 50 * rng.random(rows)
    assert lm("y ~ x + I(x + 1e-8 * z)").rank == 3
    assert lm("y ~ x + z + I(x / 3 - z)").coef.isna().tolist() == [False, False, False, True]
    assert lm("y ~ begin + end + I(end - begin)").rank == 3
    assert lm("y ~ factor(g) + factor(g %/% 5) + x").rank == len(set(g)) + 1
