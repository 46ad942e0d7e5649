"""`save_model` and `load_model`."""

import os
from pathlib import Path
from typing import Any

from glmpy.arguments import Variables
from glmpy.errors import GlmpyError, describe
from glmpy.fit.fitted import Fitted
from glmpy.public import public
from glmpy.saving.archive import RefusedFile, read_archive, write_archive
from glmpy.saving.reading import MissingFromEnv, Reader
from glmpy.saving.records import SERIES
from glmpy.saving.writing import Writer

_MODELS: tuple[type, ...] = (Fitted, *(record.cls for record in SERIES.values()))


@public()
def save_model(fit: object, path: str | os.PathLike[str]) -> None:
    """Write a model to one file of plain data, without its rows. If that fails, any old file stays whole.

    Parameters
    ----------
    fit : Model
        Or a result of `glmnet`, `cv_glmnet`, `cv_ridge` or `regsubsets`.
    path : str or Path

    Examples
    --------
    >>> import pathlib, tempfile
    >>> fit = glm("am ~ wt", dataset("mtcars"), "binomial")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(fit, pathlib.Path(folder, "gearbox.glmpy"))
    ...     loaded = load_model(pathlib.Path(folder, "gearbox.glmpy"))
    >>> str(summary(loaded)) == str(summary(fit))
    True
    """
    if not isinstance(fit, _MODELS):
        raise GlmpyError(f"save_model takes a fitted model and then a path, not {describe(fit)}.")
    writer = Writer()
    write_archive(Path(path).expanduser(), writer.plain(fit), writer.members)


@public()
def load_model(path: str | os.PathLike[str], env: Variables | None = None) -> Any:
    """Read a model that `save_model` wrote, in this or any earlier version. Nothing in the file is run.

    It predicts, prints and tests as the fit did. For a verb that needs the rows, use ``update(fit, data=...)``.

    Parameters
    ----------
    path : str or Path
    env : dict, optional
        Your own functions that the formula calls, by name. They are never taken from the caller's scope.

    Returns
    -------
    Model

    Examples
    --------
    >>> import pathlib, tempfile
    >>> own = {"tonnes": lambda wt: 0.4536 * wt}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(lm("mpg ~ tonnes(wt)", dataset("mtcars"), env=own), pathlib.Path(folder, "thirst.glmpy"))
    ...     loaded = load_model(pathlib.Path(folder, "thirst.glmpy"), env=own)
    >>> predict(loaded, {"wt": 3}).round(2).tolist()
    [21.25]
    """
    try:
        plain, members = read_archive(Path(path).expanduser())
        model = Reader(members, env or {}).value(plain)
        if not isinstance(model, _MODELS):
            raise ValueError("it holds no model")
    except (RefusedFile, MissingFromEnv):
        raise
    except OSError as error:
        raise GlmpyError(f"{path} cannot be read: {error.strerror or error}.") from None
    except Exception as error:  # whatever a wrong value raises, in whichever class it is given to
        raise GlmpyError(f"{path} is damaged, so save the model again. The fault: {error!r:.300}") from error
    return model
