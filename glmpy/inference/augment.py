"""broom's table with one row for each row of data."""

import numpy as np
import pandas as pd

from glmpy.arguments import ColumnLike, Level, TableLike
from glmpy.arrays import Floats, Positions
from glmpy.design.sample import LocalSample
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.formula.conversion import same
from glmpy.formula.scope import Scope
from glmpy.formula.tables import Table
from glmpy.formula.values import size, take
from glmpy.inference.covariance import Covariance
from glmpy.inference.designs import model_frame
from glmpy.inference.influence import INFLUENCE, LEVERAGE, Influence, on_blocks
from glmpy.inference.prediction import Interval, PredictionType, as_new_data, predict
from glmpy.inference.residuals import ResidualType, residuals
from glmpy.public import public

_PREDICTION_NAMES = {"fit": "_fitted", "lwr": "_lower", "upr": "_upper", "se_fit": "_se_fit"}


def _table(data: TableLike) -> Table:
    table = Table(data)
    if table.lazy is not None:
        raise GlmpyError("augment is not supported for a Dask table. Use predict, which is lazy.")
    return table


def _as_columns(result: pd.Series | pd.DataFrame, name: str) -> pd.DataFrame:
    """A verb's result under broom's names. One with a column for each class or term gets them as suffixes."""
    if isinstance(result, pd.Series):
        return result.to_frame(name)
    if result.columns.nlevels == 2:
        return result.set_axis([f"{_PREDICTION_NAMES[part]}_{own}" for part, own in result.columns], axis=1)
    if result.columns[:1].tolist() == ["fit"]:
        return result.rename(columns=_PREDICTION_NAMES)
    return result.add_prefix(f"{name}_")


def _influence(fit: Fit, sample: LocalSample, residual_type: str) -> dict[str, Floats]:
    """Those measures of influence that their own verbs would give for this fit."""
    if any(map(fit.refusal, LEVERAGE)):
        return {}
    if any(map(fit.refusal, INFLUENCE)):
        return {"_hat": sample.rows.collect(on_blocks(fit, lambda rows: rows.hat))}

    def measures(rows: Influence) -> Floats:
        return np.array([rows.hat, rows.sigma, rows.cooks_distance(), rows.standardised(residual_type)])

    return dict(zip(["_hat", "_sigma", "_cooksd", "_std_resid"], sample.rows.collect(on_blocks(fit, measures))))


def _agrees(sample: LocalSample, table: Table, places: Positions) -> bool:
    """Whether the table, at these places, has the fitted rows' values of the model's columns that it holds."""
    offered = Scope(table, {})
    for name in sample.columns & sample.captured.keys():
        own = sample.captured[name]
        is_comparable = offered.is_column(name) and size(own) == sample.frame.size
        if is_comparable and not same(take(offered.variable(name), places), take(own, sample.frame.rows)):
            return False
    return True


def _places(sample: LocalSample, table: Table) -> Positions:
    """Where each fitted row stands in a table: by its label, or else by position if the values bear that out."""
    frame = sample.frame
    candidates = []
    if table.index is not None and table.index.is_unique and sample.labels.isin(table.index).all():
        candidates.append(table.index.get_indexer(sample.labels))
    if table.size == frame.size and frame.rows is not None:
        candidates.append(frame.rows)
    if table.size == frame.count:
        candidates.append(np.arange(frame.count))
    for places in candidates:
        if _agrees(sample, table, places):
            return places
    raise GlmpyError("data does not hold the fitted rows, by their labels or in their order. Use newdata=.")


def _beside(table: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table.drop(columns=added.columns, errors="ignore"), added.set_axis(table.index)], axis=1)


def _beside_data(sample: LocalSample, table: Table, added: pd.DataFrame) -> pd.DataFrame:
    """The results beside their rows, in the table's order. Under "exclude", the other rows stay, with NaN."""
    places = _places(sample, table)
    order = np.argsort(places, kind="stable")
    results = added.iloc[order].reset_index(drop=True)
    kept = places[order]
    if sample.encoding.spec.na_action == "exclude" and sample.frame.complete is not None:
        frame = sample.frame
        others = np.setdiff1d(np.arange(table.size), places)
        if frame.chosen is not None:  # rows outside the subset go, as they do in every other result
            others = others[table.labels[others].isin(frame.labels(frame.chosen))]
        order = np.argsort(np.concatenate([kept, others]), kind="stable")
        results = results.reindex(order)
        kept = np.concatenate([kept, others])[order]
    return _beside(table.to_pandas().iloc[kept], results)


@public(aliases={"x": "fit"})
def augment(
    fit: AnyFitted,
    data: TableLike | None = None,
    newdata: TableLike | ColumnLike | None = None,
    type_predict: PredictionType | None = None,
    type_residuals: ResidualType | None = None,
    se_fit: bool = False,
    interval: Interval = "none",
    conf_level: Level = 0.95,
    vcov: Covariance | None = None,
) -> pd.DataFrame:
    """The data with each row's results beside it.

    Parameters
    ----------
    fit : Model
    data : table, optional
        The fit's table, to keep all its columns. Its rows are matched by label, and keep its order. By default,
        the model frame.
    newdata : table, optional
        Other rows, which get only predictions.
    type_predict, se_fit, interval, conf_level, vcov
        As for `predict`.
    type_residuals : str, optional
        As for `residuals`.

    Returns
    -------
    DataFrame
        With ``_fitted``, ``_resid``, ``_hat``, ``_sigma``, ``_cooksd`` and ``_std_resid``: broom's names,
        with ``_`` for ``.``. A measure of influence is left out if its own verb would refuse the fit.

    Examples
    --------
    >>> augment(lm("price ~ area", dataset("housing"))).columns.tolist()
    ['price', 'area', '_fitted', '_resid', '_hat', '_sigma', '_cooksd', '_std_resid']
    """
    inner = unwrap(fit)
    if newdata is not None:
        table = _table(as_new_data(inner, newdata))
        predicted = predict(fit, table.data, type_predict, se_fit, interval, conf_level, vcov=vcov)
        return _beside(table.to_pandas(), _as_columns(predicted, "_fitted"))
    sample = inner.local("augment")
    predicted = _as_columns(predict(fit, None, type_predict, se_fit, interval, conf_level, vcov=vcov), "_fitted")
    added = pd.concat([predicted, _as_columns(residuals(fit, type_residuals), "_resid")], axis=1)
    if len(added) > sample.frame.count:  # na_action="exclude" has padded them
        added = added[sample.frame.complete]
    added = added.assign(**_influence(inner, sample, "pearson" if type_residuals == "pearson" else "deviance"))
    return _beside(model_frame(fit), added) if data is None else _beside_data(sample, _table(data), added)
