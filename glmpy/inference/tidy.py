"""broom's three tables: one row for each coefficient, for the model, and for each row of data."""

from typing import Any

import numpy as np
import pandas as pd

from glmpy.distributions import pf
from glmpy.errors import GlmpyError
from glmpy.fit import Fit
from glmpy.formula.tables import Table, library
from glmpy.inference.accessors import BIC, model_frame, nobs
from glmpy.inference.influence import Influence, on_blocks
from glmpy.inference.intervals import confint
from glmpy.inference.prediction import as_new_data, predict
from glmpy.inference.residuals import residuals
from glmpy.inference.summary import summary


def tidy(fit: Fit, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False) -> pd.DataFrame:
    """The coefficients as a plain table.

    Parameters
    ----------
    fit : Model
    conf_int : bool
        Add ``conf_low`` and ``conf_high`` from `confint`.
    conf_level : float
    exponentiate : bool
        Give odds or rate ratios. As in broom, the standard error stays on the link scale.

    Examples
    --------
    >>> tidy(glm("am ~ mpg", dataset("mtcars"), "binomial"), exponentiate=True).round(3)
              term  estimate  std_error  statistic  p_value
    0  (Intercept)     0.001      2.351     -2.808    0.005
    1          mpg     1.359      0.115      2.673    0.008
    """
    found = summary(fit).coefficients.to_numpy()
    values = np.full((len(fit.names), 4), np.nan)
    values[~fit.aliased, : found.shape[1]] = found
    columns = {"term": fit.names, **dict(zip(("estimate", "std_error", "statistic", "p_value"), values.T))}
    if conf_int:
        columns["conf_low"], columns["conf_high"] = confint(fit, level=conf_level).to_numpy().T
    with np.errstate(over="ignore"):
        for key in columns.keys() & ({"estimate", "conf_low", "conf_high"} if exponentiate else set()):
            columns[key] = np.exp(columns[key])
    return pd.DataFrame(columns)


def glance(fit: Fit) -> pd.DataFrame:
    """The fit in one row, with broom's columns.

    Examples
    --------
    >>> glance(lm("mpg ~ wt", dataset("mtcars")))[["r_squared", "AIC", "nobs"]].round(2)
       r_squared     AIC  nobs
    0       0.75  166.03    32
    """
    row: dict[str, Any] = {"null_deviance": fit.null_deviance, "df_null": fit.df_null}
    if fit.call.kind == "lm":
        s = summary(fit)
        value, df, rest = [np.nan] * 3 if s.fstatistic is None else s.fstatistic
        row = {"r_squared": s.r_squared, "adj_r_squared": s.adj_r_squared, "sigma": s.sigma}
        row |= {"statistic": value, "p_value": pf(value, df, rest, lower_tail=False), "df": df}
    row |= {"logLik": fit.log_likelihood, "AIC": fit.aic, "BIC": BIC(fit), "deviance": fit.deviance}
    return pd.DataFrame([row | {"df_residual": fit.df_residual, "nobs": nobs(fit)}])


def _as_pandas(data: Any) -> pd.DataFrame:
    if library(data) == "dask":
        raise GlmpyError("augment is not supported for a Dask table. Use predict, which is lazy.")
    table = Table(data)
    if library(data) in ("polars", "pyarrow"):
        return data.to_pandas()
    return pd.DataFrame(table.data, pd.RangeIndex(table.size) if table.index is None else table.index)


def augment(
    fit: Fit,
    data: Any = None,
    newdata: Any = None,
    type_predict: str = "link",
    type_residuals: str | None = None,
    se_fit: bool = False,
    interval: str | None = None,
) -> pd.DataFrame:
    """The data with each row's results beside it.

    Parameters
    ----------
    fit : Model
    data : table, optional
        The fit's table, to keep all its columns. By default, the model frame.
    newdata : table, optional
        Other rows, which get only predictions.
    type_predict, se_fit, interval
        As for `predict`.
    type_residuals : str, optional
        As for `residuals`.

    Returns
    -------
    DataFrame
        With ``_fitted``, ``_resid``, ``_hat``, ``_sigma``, ``_cooksd`` and ``_std_resid``: broom's names,
        with ``_`` for ``.``. A penalised fit gets only the first three.

    Examples
    --------
    >>> augment(lm("price ~ area", dataset("housing"))).columns.tolist()
    ['price', 'area', '_fitted', '_resid', '_hat', '_sigma', '_cooksd', '_std_resid']
    """
    if newdata is None:
        sample = fit.local("augment")
    else:
        table = _as_pandas(newdata := as_new_data(fit, newdata))
    found = predict(fit, newdata, type_predict, se_fit, interval)
    names = {"fit": "_fitted", "lwr": "_lower", "upr": "_upper", "se_fit": "_se_fit"}
    added = found.to_frame("_fitted") if found.ndim == 1 else found.rename(columns=names)
    if newdata is None:
        frame, kind = sample.frame, "pearson" if (type_residuals or "").startswith("pea") else "deviance"
        added["_resid"] = residuals(fit, type_residuals).to_numpy()
        if len(added) > frame.count:  # na_action="exclude" padded them
            added = added[frame.complete]

        def measures(rows: Influence) -> Any:
            return np.array([rows.hat, rows.sigma, rows.cook(), rows.standardised(kind)])

        titles = ["_hat", "_sigma", "_cooksd", "_std_resid"][: 1 if fit.call.penalty else 4]
        added = added.assign(**dict(zip(titles, sample.collect(on_blocks(fit, measures)))))
        table = model_frame(fit) if data is None else _as_pandas(data)
        if len(table) == frame.size and data is not None and frame.rows is not None:
            table = table.iloc[frame.rows]
        if len(table) != frame.count:
            raise GlmpyError(f"data has {len(table)} rows, but the fit's table had {frame.size}. Use newdata=.")
    return pd.concat([table.drop(columns=added.columns, errors="ignore"), added.set_axis(table.index)], axis=1)
