"""Exceptions and warnings, and the helpers that word them."""

import difflib
import importlib
import os
import sys
import warnings
from collections.abc import Iterable
from itertools import islice
from types import FrameType
from typing import Any

_PACKAGE = os.path.dirname(__file__) + os.sep


class GlmpyError(ValueError):
    """The base of every refusal. Its message names the cause and what to do.

    Examples
    --------
    >>> lm("mpg ~ Wt", dataset("mtcars"))
    Traceback (most recent call last):
    glmpy.errors.GlmpyError: 'Wt' is not a column of the data or a variable in scope. Did you mean 'wt'?
    """


class GlmpyWarning(UserWarning):
    """The base of every warning that glmpy gives.

    Examples
    --------
    >>> issubclass(SeparationWarning, GlmpyWarning)
    True
    """


class ConvergenceWarning(GlmpyWarning):
    """A fit stopped before it reached an optimum.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
    ...     glm("am ~ wt", dataset("mtcars"), "binomial", maxit=2).converged
    False
    """


class SeparationWarning(GlmpyWarning):
    """Some coefficients have no finite estimate; ``fit.separation`` lists them.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=SeparationWarning):
    ...     fit = glm("y ~ x", {"x": [0, 0, 1, 1], "y": [0, 1, 1, 1]}, "binomial")
    >>> fit.separation.to_dict()
    {'x': 1}
    """


def caller() -> tuple[FrameType, int]:
    """The nearest frame outside the package, and how far above the calling function it is."""
    frame, depth = sys._getframe(1), 0
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def warn(message: str, category: type[Warning] = GlmpyWarning) -> None:
    """Warn, pointing at the user's line."""
    warnings.warn(message, category, stacklevel=caller()[1] + 1)


def suggest(name: str, options: Iterable[Any]) -> str:
    """A sentence that offers the nearest of ``options``, or nothing."""
    folded = {str(option).lower(): option for option in options}
    near = difflib.get_close_matches(name.lower(), folded, n=1, cutoff=0.6)
    return f" Did you mean '{folded[near[0]]}'?" if near else ""


def listing(items: Iterable[Any], most: int = 6) -> str:
    """The first few items, quoted, for a message."""
    shown = [f"'{item}'" for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def optional(module: str, extra: str) -> Any:
    """Import a library that one of the extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise GlmpyError(
            f'This needs {module.split(".")[0]}. In a clone of glmpy, run: pip install ".[{extra}]"'
        ) from error
