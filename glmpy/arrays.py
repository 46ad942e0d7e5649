"""Names for the kinds of array that the package passes around."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
Positions: TypeAlias = NDArray[np.integer]  # 0-based positions of rows or columns, or the codes of a factor
Mask: TypeAlias = NDArray[np.bool_]
