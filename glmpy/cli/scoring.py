"""``glmpy predict``: score a file with a saved model."""

import argparse
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from glmpy.cli.tables import Parser, add_table_arguments, as_csv, check_is_another_file, read_table
from glmpy.errors import GlmpyError, listing
from glmpy.inference.prediction import predict
from glmpy.saving.archive import replacing
from glmpy.saving.files import load_model


def _parser() -> Parser:
    parser = Parser(prog="glmpy predict", description="Write a table as CSV, with a saved model's predictions added.")
    add = parser.add_argument
    add("model", help="a file from glmpy --save, or from save_model")
    add("--output", "-o", metavar="FILE", help="in place of the standard output")
    add("--type", default="response", help="response, link, class or another type of predict")
    add("--interval", choices=["confidence", "prediction"])
    add("--level", type=float, help="of the interval")
    add("--unseen", choices=["error", "na"], help="what a row gets for a level that the fit has not seen")
    add_table_arguments(parser)
    return parser


def _as_columns(predictions: pd.Series | pd.DataFrame) -> pd.DataFrame:
    """Under `augment`'s kind of names, which start with an underscore."""
    table = predictions.to_frame("fit") if isinstance(predictions, pd.Series) else predictions
    parts = (name if isinstance(name, tuple) else (name,) for name in table.columns)
    return table.set_axis(["".join(f"_{part}" for part in own) for own in parts], axis=1)


def _with_leading_zeros(data: pd.DataFrame, args: argparse.Namespace) -> pd.DataFrame:
    """IDs and postcodes such as 007 were read as numbers, and must go out as they came in."""
    with warnings.catch_warnings(action="ignore"):  # the first reading gave them
        typed = read_table(args, as_text=True)
        restored = data.copy()
    for j, (name, column) in enumerate(data.items()):
        cells = typed[name] if list(typed.columns).count(name) == 1 and len(typed) == len(data) else column
        if column.dtype.kind in "iuf" and cells.dtype.kind == "O" and cells.str.match(r"0\d", na=False).any():
            restored.isetitem(j, cells.to_numpy())
    return restored


def run(argv: Sequence[str]) -> str | None:
    """Score, and give the text to print unless it goes to a file."""
    args = _parser().parse_args(argv)
    model = load_model(args.model)
    data = read_table(args)
    given: dict[str, Any] = {"interval": args.interval, "level": args.level, "unseen": args.unseen}
    options = {name: value for name, value in given.items() if value is not None}
    added = _as_columns(predict(model, data, type=args.type, **options))
    taken = data.columns.intersection(added.columns)
    if len(taken):
        raise GlmpyError(f"{args.data} already has the column {listing(taken)}. Rename it, or leave it out.")
    data = _with_leading_zeros(data, args)
    has_row_names = not isinstance(data.index, pd.RangeIndex)
    table = pd.concat([data.reset_index(drop=not has_row_names), added.reset_index(drop=True)], axis=1)
    if args.output is None:
        return as_csv(table).removesuffix("\n")
    check_is_another_file(args.output, args.model, args.data)
    with replacing(Path(args.output)) as file:
        file.write(as_csv(table).encode())
    return None
