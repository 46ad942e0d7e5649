"""The command line: fit a formula to a file or a bundled table, and print the summary."""

import argparse
import json
import math
import os
import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import pandas as pd

from glmpy.errors import GlmpyError
from glmpy.families.catalog import as_family
from glmpy.families.links import as_link
from glmpy.families.tweedie import tweedie
from glmpy.fit.fitted import unwrap
from glmpy.formula.terms import has_random_terms
from glmpy.io.datasets import catalog, dataset
from glmpy.io.files import read_data
from glmpy.models.generalised.model import FamilyModel
from glmpy.models.glm import glm
from glmpy.models.lm import lm
from glmpy.models.mixed.lmer import glmer, lmer
from glmpy.models.mixed.model import MixedModel
from glmpy.models.model import Model
from glmpy.models.multinomial import multinom
from glmpy.models.ordinal import polr
from glmpy.models.two_part import hurdle, zeroinfl
from glmpy.printing import markup
from glmpy.printing.layout import for_console

_TWO_PARTS = {"zeroinfl": zeroinfl, "hurdle": hurdle}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise GlmpyError(f"{message}. See glmpy --help.")


def _parser() -> _Parser:
    parser = _Parser(prog="glmpy", description="Fit an R formula, and print R's summary.")
    add = parser.add_argument
    add("formula", help='such as "am ~ wt + hp"')
    add("data", help="a text, Excel, Parquet, R, Stata, SPSS or SAS file, or a bundled table such as mtcars")
    add("--family", help="such as binomial, poisson, tweedie, multinomial, ordinal, zeroinfl or hurdle")
    add("--dist", help="for zeroinfl and hurdle: poisson, negbin or geometric")
    add("--var-power", type=float, help="for tweedie, whose link is then the logarithm unless --link is given")
    add("--link", help="such as probit or log")
    add("--weights", help="an expression in the columns")
    add("--offset", help="an expression in the columns")
    add("--subset", help='a condition such as "cyl > 4"')
    add("--method", default="irls", help="irls, gd, sgd or firth")
    add("--ml", action="store_true", help="for a linear model with random terms: maximum likelihood, and not REML")
    add("--format", default="text", choices=["text", "markdown", "csv", "json"])
    add = parser.add_argument_group("for a file whose layout is ambiguous").add_argument
    add("--na-strings", action="append", default=[], metavar="TEXT", help="a missing value; may be repeated")
    add("--sep", help="the separator")
    add("--decimal", help="the decimal mark")
    add("--skip", type=int, help="lines above the header")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row holds names")
    add("--dayfirst", action=argparse.BooleanOptionalAction, help="whether a date starts with the day")
    add("--name", help="the sheet, or the data frame in an .rda file")
    add("--encoding", help="such as latin-1, where the guess is wrong")
    return parser


def _read(args: argparse.Namespace) -> pd.DataFrame:
    if not os.path.isfile(args.data) and (args.data in catalog() or args.data.isidentifier()):
        return dataset(args.data)
    layout = ("na_strings", "sep", "decimal", "skip", "header", "dayfirst", "name", "encoding")
    return read_data(args.data, **{key: getattr(args, key) for key in layout})


def _fit_by_newton(args: argparse.Namespace, data: pd.DataFrame, options: dict[str, Any]) -> Model[Any]:
    link: Any = args.link or "logit"
    if args.method != "irls" or (args.family == "multinomial" and link != "logit"):
        raise GlmpyError(f"--family {args.family} takes no {'--link or ' * (args.family == 'multinomial')}--method.")
    if args.family in _TWO_PARTS:
        return _TWO_PARTS[args.family](args.formula, data, dist=args.dist or "poisson", link=link, **options)
    if args.family == "ordinal":
        return polr(args.formula, data, method="logistic" if link == "logit" else link, **options)
    return multinom(args.formula, data, **options)


def _fit(args: argparse.Namespace) -> tuple[Model[Any], dict[str, str]]:
    """The fit, with its family and link by name."""
    data = _read(args)
    options: dict[str, Any] = {"weights": args.weights, "offset": args.offset, "subset": args.subset, "env": {}}
    if (args.dist and args.family not in _TWO_PARTS) or (args.var_power is None) == (args.family == "tweedie"):
        raise GlmpyError("--dist is for --family zeroinfl or hurdle, and --var-power goes with --family tweedie.")
    if args.family in ("multinomial", "ordinal", *_TWO_PARTS):
        return _fit_by_newton(args, data, options), {"family": args.family, "link": args.link or "logit"}
    is_mixed = has_random_terms(args.formula)
    if is_mixed and args.method != "irls":
        raise GlmpyError("A formula with random terms takes no --method.")
    fit: FamilyModel | MixedModel
    if is_mixed and args.family in (None, "gaussian") and args.link in (None, "identity"):
        fit = lmer(args.formula, data, REML=not args.ml, **options)
    elif args.family or args.link or args.method != "irls":
        family = tweedie(args.var_power, 0) if args.family == "tweedie" else as_family(args.family or "gaussian")
        if args.link:
            family = replace(family, link=as_link(args.link))
        fitter = glmer if is_mixed else partial(glm, method=args.method)
        fit = fitter(args.formula, data, family, **options)
    else:
        fit = lm(args.formula, data, **options)
    return fit, {"family": fit.family.name, "link": fit.family.link.name}


def _records(table: pd.DataFrame) -> list[dict[str, object]]:
    """JSON has no NaN or infinity."""

    def plain(value: object) -> object:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return [{key: plain(value) for key, value in row.items()} for row in table.to_dict("records")]


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return value
    return "NA" if value is None or math.isnan(value) else f"{value:.4g}"


def _render(fit: Model[Any], about: dict[str, str], format: str) -> str:
    if format == "text":
        return str(fit.summary())
    table, notes = fit.tidy(), unwrap(fit).notes()
    if format == "csv":
        return table.to_csv(index=False, lineterminator="\n").rstrip("\n")
    if format == "json":
        results = {"coefficients": _records(table), **_records(fit.glance())[0], "converged": fit.converged}
        return json.dumps({"formula": fit.formula, **about, **results, "notes": notes}, indent=2)
    rows = [list(map(_cell, row)) for row in table.itertuples(index=False)]
    paragraphs = [markup.escape(f"Note: {note}", "markdown") for note in notes]
    return "\n\n".join([markup.render(list(table.columns), rows, "markdown"), *paragraphs])


def _say(kind: str, message: object) -> None:
    line = " ".join(str(message).rstrip("^ \n").split())
    print(f"glmpy: {kind}: {line}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    try:
        with warnings.catch_warnings(record=True, action="default") as caught:
            args = _parser().parse_args(argv)
            text = _render(*_fit(args), args.format)
        print(for_console([text]), flush=True)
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
