"""The version, and a guard for pickles, which only the versions of glmpy and Python that wrote them can read."""

import sys
from collections.abc import Callable
from typing import Any

from glmpy.errors import GlmpyError

__version__ = "0.2.0"


def running() -> str:
    """The versions that a pickle depends on."""
    return f"glmpy {__version__} on Python {sys.version_info.major}.{sys.version_info.minor}"


def check_versions(written_by: str) -> None:
    """Refuse a pickle of other versions."""
    if written_by != running():
        raise GlmpyError(
            f"This pickle was written by {written_by}, and cannot be read by {running()}. Fit the model again, and "
            "keep it with save_model, whose files every later version reads."
        )


class Stamp:
    """It checks the versions as it is unpickled, and so before whatever stands after it."""

    def __reduce__(self) -> tuple[Callable[[str], None], tuple[str]]:
        return check_versions, (running(),)


def _blank(stamp: None, cls: type) -> object:
    return object.__new__(cls)


class Stamped:
    """An object whose pickle begins with a `Stamp`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank, (Stamp(), type(self)), self.__getstate__()
