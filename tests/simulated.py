"""Simulated tables that several test modules share."""

import numpy as np
import pandas as pd

import glmpy

FAMILIES = [
    glmpy.gaussian(),
    glmpy.quasibinomial(),
    glmpy.quasibinomial("cloglog"),
    glmpy.quasipoisson(),
    glmpy.Gamma("log"),
    glmpy.inverse_gaussian(),
]


def simulate(family, seed, rows=120):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=rows), "z": rng.random(rows), "g": rng.choice(list("abc"), rows)})
    table["h"], table["w"] = rng.choice(list("uv"), rows), rng.integers(0, 4, rows)
    y = np.exp(0.2 * table.x + 0.3 * rng.normal(size=rows))
    return table.assign(y=y / (1 + y) if family.takes_classes else y)


def fitted(table, family, **options):
    return glmpy.glm("y ~ x + z * g + h", table, family, **options)
