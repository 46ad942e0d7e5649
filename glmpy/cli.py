"""The command line: fit a formula to a file or a bundled table, and print the summary."""

import argparse
import json
import math
import os
import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

from glmpy.errors import GlmpyError
from glmpy.families.catalog import as_family
from glmpy.families.links import as_link
from glmpy.inference.report import notes
from glmpy.io.datasets import catalog, dataset
from glmpy.io.files import read_data
from glmpy.models import Model, glm, lm
from glmpy.printing import markup


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise GlmpyError(f"{message}. See glmpy --help.")


def _parser() -> _Parser:
    parser = _Parser(prog="glmpy", description="Fit an R formula, and print R's summary.")
    add = parser.add_argument
    add("formula", help='such as "am ~ wt + hp"')
    add("data", help="a text, Excel, Parquet, .rds or .rda file, or a bundled table such as mtcars")
    add("--family", help="such as binomial or poisson; without it, a linear model")
    add("--link", help="such as probit or log")
    add("--weights", help="an expression in the columns")
    add("--offset", help="an expression in the columns")
    add("--subset", help='a condition such as "cyl > 4"')
    add("--method", default="irls", help="irls, gd, sgd or firth")
    add("--format", default="text", choices=["text", "markdown", "csv", "json"])
    add = parser.add_argument_group("for a file whose layout is ambiguous").add_argument
    add("--na-strings", action="append", default=[], metavar="TEXT", help="a missing value; may be repeated")
    add("--sep", help="the separator")
    add("--decimal", help="the decimal mark")
    add("--skip", type=int, help="lines above the header")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row holds names")
    add("--dayfirst", action=argparse.BooleanOptionalAction, help="whether a date starts with the day")
    add("--name", help="the sheet, or the data frame in an .rda file")
    return parser


def _fit(args: argparse.Namespace) -> Model:
    if not os.path.isfile(args.data) and (args.data in catalog() or args.data.isidentifier()):
        data = dataset(args.data)
    else:
        keys = ("na_strings", "sep", "decimal", "skip", "header", "dayfirst", "name")
        data = read_data(args.data, **{key: getattr(args, key) for key in keys})
    options = {"weights": args.weights, "offset": args.offset, "subset": args.subset, "env": {}}
    if not (args.family or args.link) and args.method == "irls":
        return lm(args.formula, data, **options)
    family = as_family(args.family or "gaussian")
    family = replace(family, link=as_link(args.link)) if args.link else family
    return glm(args.formula, data, family, method=args.method, **options)


def _records(table: Any) -> list[dict[str, Any]]:
    """JSON has no NaN or infinity."""
    rows = table.to_dict("records")
    return [{k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in row.items()} for row in rows]


def _render(fit: Model, format: str) -> str:
    if format == "text":
        return str(fit.summary())
    table = fit.tidy()
    if format == "csv":
        return table.to_csv(index=False, lineterminator="\n").rstrip("\n")
    if format == "json":
        about = {"formula": fit.formula, "family": fit.family.name, "link": fit.family.link.name}
        results = {"coefficients": _records(table), **_records(fit.glance())[0], "converged": fit.converged}
        return json.dumps(about | results | {"notes": notes(fit)}, indent=2)
    rows = [[term, *(f"{x:.4g}" if x == x else "NA" for x in rest)] for term, *rest in table.itertuples(index=False)]
    paragraphs = [markup.escape(f"Note: {note}", "markdown") for note in notes(fit)]
    return "\n\n".join([markup.render(list(table.columns), rows, "markdown"), *paragraphs])


def _say(kind: str, message: Any) -> None:
    line = " ".join(str(message).rstrip("^ \n").split())
    print(f"glmpy: {kind}: {line}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    try:
        with warnings.catch_warnings(record=True, action="default") as caught:
            args = _parser().parse_args(argv)
            text = _render(_fit(args), args.format)
        encoding = sys.stdout.encoding or "utf-8"
        print(text.encode(encoding, "replace").decode(encoding), flush=True)
        for warning in caught:
            _say("warning", warning.message)
    except (GlmpyError, MemoryError) as error:
        _say("error", str(error) or "The data do not fit in memory.")
        return 2
    except BrokenPipeError:  # the reader has all it wants; Python must not flush again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0
