"""Positions drawn by `sample`, for which R's ``-train`` means the other rows."""

from typing import Any

import numpy as np

from glmpy.arrays import Positions


class DrawnRows(np.ndarray):
    """An array of positions that knows how many rows there are. Arithmetic on it gives a plain array."""

    population: int | None

    @classmethod
    def of(cls, positions: Positions, population: int) -> "DrawnRows":
        """Some of ``population`` rows."""
        rows = positions.view(cls)
        rows.population = population
        return rows

    def __array_finalize__(self, source: object) -> None:
        self.population = getattr(source, "population", None)  # a slice or a sorted copy holds such rows too

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        def plain(value: object) -> object:
            return np.asarray(value) if isinstance(value, DrawnRows) else value

        if "out" in options:
            options["out"] = tuple(map(plain, options["out"]))
        return getattr(ufunc, method)(*map(plain, inputs), **options)

    def __neg__(self) -> Any:
        if self.population is None or self.dtype.kind != "i":
            return -np.asarray(self)
        is_other = np.ones(self.population, dtype=bool)
        is_other[self] = False
        return DrawnRows.of(np.flatnonzero(is_other), self.population)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return DrawnRows.of, (np.asarray(self), self.population)

    def __repr__(self) -> str:
        return repr(np.asarray(self))
