"""Exceptions and warnings, and the helpers that word them."""

import difflib
import importlib
import inspect
import os
import sys
import warnings
from collections.abc import Iterable
from itertools import islice
from types import FrameType, ModuleType

_PACKAGE = os.path.dirname(__file__) + os.sep
LONGEST_NAME = 200  # of the letters that are compared, which takes time as their square
TYPO_SIMILARITY = 0.8  # one wrong letter in five; below this, short names resemble each other by chance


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


def calling_frame() -> FrameType:
    """The nearest frame outside the package: that of the user's code."""
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return frame


def warn(message: str, category: type[Warning] = GlmpyWarning) -> None:
    """Warn, pointing at the user's line."""
    user = calling_frame()
    frame = sys._getframe()
    level = 1
    while frame is not user and frame.f_back is not None:
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)


def _is_typo(typed: str, meant: str) -> bool:
    """Whether two names differ only by letter case, by the order of their letters, or by one letter in five."""
    if typed == meant:
        return True
    if typed.rstrip("0123456789") == meant.rstrip("0123456789"):
        return False  # x12 is another variable than x1
    if len(typed) >= 3 and sorted(typed) == sorted(meant):
        return True
    return min(len(typed), len(meant)) >= 4 and _similarity(typed, meant) >= TYPO_SIMILARITY


def _similarity(first: str, second: str) -> float:
    return difflib.SequenceMatcher(None, first, second).ratio()


def suggest(name: str, options: Iterable[object]) -> str:
    """A sentence that offers the option of which ``name`` is a likely typo, or nothing."""
    typed = name.lower()[:LONGEST_NAME]
    likely = [text for text in map(str, options) if _is_typo(typed, text.lower())]
    if not likely:
        return ""
    nearest = max(likely, key=lambda text: _similarity(typed, text.lower()))
    return f" Did you mean '{nearest}'?"


def listing(items: Iterable[object], most: int = 6) -> str:
    """The first few items, quoted, for a message."""
    shown = [f"'{item}'" for item in islice(items, most + 1)]
    if len(shown) > most:
        shown[most] = "..."
    return ", ".join(shown)


def describe(value: object) -> str:
    """A value as a message shows it: itself if it is a single one, and otherwise its type."""
    if value is None or isinstance(value, str | int | float):
        return f"{value!r:.60}"
    if hasattr(type(value), "_described_as"):
        return str(inspect.getattr_static(value, "_described_as"))
    kind = type(value).__name__
    return f"an {kind}" if kind[0].lower() in "aeiou" else f"a {kind}"


def optional(module: str, extra: str) -> ModuleType:
    """Import a library that one of the extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise GlmpyError(f'This needs {library}. In a clone of glmpy, run: pip install ".[{extra}]"') from error
