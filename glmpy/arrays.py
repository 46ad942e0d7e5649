"""Names for the array types that the package passes around."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]  # float64
Index: TypeAlias = NDArray[Any]  # integer positions or codes
Mask: TypeAlias = NDArray[Any]  # booleans
