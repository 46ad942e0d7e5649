"""The main command: fit a formula to a file or a bundled table, and print the summary."""

import argparse
import json
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from glmpy.cli.tables import Parser, add_table_arguments, as_csv, check_is_another_file, read_table
from glmpy.errors import GlmpyError
from glmpy.families.catalog import as_family
from glmpy.families.links import as_link
from glmpy.families.tweedie import tweedie
from glmpy.fit.fitted import unwrap
from glmpy.formula.terms import has_random_terms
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
from glmpy.saving.files import save_model

_TWO_PARTS = {"zeroinfl": zeroinfl, "hurdle": hurdle}


def _parser() -> Parser:
    parser = Parser(
        prog="glmpy",
        description="Fit an R formula, and print R's summary.",
        epilog="To score a file with a saved model, see glmpy predict --help.",
    )
    add = parser.add_argument
    add("formula", help='such as "am ~ wt + hp"')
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
    add("--save", metavar="FILE", help="keep the model, for glmpy predict or load_model")
    add_table_arguments(parser)
    return parser


def _fit_by_newton(args: argparse.Namespace, data: pd.DataFrame, options: dict[str, Any]) -> Model[Any]:
    link: Any = args.link or "logit"
    if args.method != "irls" or (args.family == "multinomial" and link != "logit"):
        refused = "--link or --method" if args.family == "multinomial" else "--method"
        raise GlmpyError(f"--family {args.family} takes no {refused}.")
    if args.family in _TWO_PARTS:
        return _TWO_PARTS[args.family](args.formula, data, dist=args.dist or "poisson", link=link, **options)
    if args.family == "ordinal":
        return polr(args.formula, data, method="logistic" if link == "logit" else link, **options)
    return multinom(args.formula, data, **options)


def _fit(args: argparse.Namespace) -> tuple[Model[Any], dict[str, str]]:
    """The fit, with its family and link by name."""
    data = read_table(args)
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
    table = fit.tidy()
    notes = unwrap(fit).notes()
    if format == "csv":
        return as_csv(table).rstrip("\n")
    if format == "json":
        results = {"coefficients": _records(table), **_records(fit.glance())[0], "converged": fit.converged}
        return json.dumps({"formula": fit.formula, **about, **results, "notes": notes}, indent=2)
    rows = [list(map(_cell, row)) for row in table.itertuples(index=False)]
    paragraphs = [markup.escape(f"Note: {note}", "markdown") for note in notes]
    return "\n\n".join([markup.render(list(table.columns), rows, "markdown"), *paragraphs])


def run(argv: Sequence[str]) -> str:
    """Fit, save if asked to, and give the text to print."""
    args = _parser().parse_args(argv)
    fit, about = _fit(args)
    if args.save:
        check_is_another_file(args.save, args.data)
        save_model(fit, args.save)
    return for_console([_render(fit, about, args.format)])
