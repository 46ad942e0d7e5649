"""A response's distribution, in the terms of R's functions for drawing from it."""

from collections.abc import Mapping
from typing import NamedTuple

from glmpy.arrays import Floats


class ResponseLaw(NamedTuple):
    """``name`` is what follows the r in ``rnorm``. A response is a draw over any ``divisor``."""

    name: str
    parameters: Mapping[str, Floats | float]
    divisor: Floats | None = None
