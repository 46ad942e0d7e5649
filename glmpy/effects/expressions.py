"""Expressions in a fit's coefficients, which are named just as they print. They go through the formulas' parser."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, listing, suggest
from glmpy.formula.evaluate import Evaluator
from glmpy.formula.learning import Memory
from glmpy.formula.scope import Scope
from glmpy.formula.syntax import Node, parse
from glmpy.formula.values import numbers

_PLACEHOLDER = ".coefficient."
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_WORD = r"[\w.]+(?::[\w.:]+)?"
LINEAR_ROUNDING = 1e-9


def _squeezed(name: str) -> str:
    return "".join(name.split())


def _pattern(name: str) -> str:
    """A name with any spacing, but only where it ends: not the start of a longer name, or of an interaction."""
    return r"\s*".join(map(re.escape, re.findall(r"[\w.]+|\S", name))) + r"(?![\w.:])"


def _with_placeholders(text: str, names: Sequence[str]) -> str:
    """The text with each coefficient's name replaced, and ``2 wt`` written as a product."""
    places: dict[str, list[int]] = {}
    for j, name in enumerate(names):
        for spelling in {name, f"`{name}`", name.replace("(Intercept)", "Intercept")}:
            if _squeezed(spelling) in _squeezed(text):
                places.setdefault(spelling, []).append(j)
    longest_first = sorted(places, key=len, reverse=True)
    tokens = [f"(?P<name{i}>{_pattern(name)})" for i, name in enumerate(longest_first)]
    pieces = []
    follows_number = False
    for found in re.finditer("|".join([*tokens, f"(?P<number>{_NUMBER})", _WORD, r"\S"]), text):
        kind = found.lastgroup or ""
        piece = found[0]
        if kind.startswith("name"):
            position, *twins = places[longest_first[int(kind[4:])]]
            if twins:
                raise GlmpyError(f"Several coefficients have the name '{piece}'. Give the hypothesis as a matrix.")
            times = "*" if follows_number else ""
            piece = f"{times}{_PLACEHOLDER}{position}"
        follows_space = text[: found.start()].endswith(" ")
        pieces.append(f" {piece}" if follows_space else piece)
        follows_number = kind == "number"
    return "".join(pieces)


@dataclass(frozen=True)
class Expression:
    """A function of the coefficients."""

    text: str
    node: Node
    used: list[int]
    constants: Mapping[str, float]

    @classmethod
    def of(cls, text: str, names: Sequence[str], constants: Mapping[str, float] | None = None) -> "Expression":
        """Parse it."""
        replaced = _with_placeholders(text, names)
        constants = constants or {}
        words = re.findall(rf"(?<![\w.])(?!{_NUMBER}(?![\w.:]))({_WORD})(?![\w.:]|\s*\()", replaced)
        unknown = [word for word in words if not word.startswith(_PLACEHOLDER) and word not in (*constants, "pi")]
        used = sorted({int(word.removeprefix(_PLACEHOLDER)) for word in words if word.startswith(_PLACEHOLDER)})
        if unknown:
            raise GlmpyError(
                f"In '{text}', the fit has no coefficient '{unknown[0]}'.{suggest(unknown[0], names)} "
                f"Its coefficients are {listing(names, 20)}."
            )
        try:
            return cls(text, parse(replaced), used, constants)
        except GlmpyError:
            raise GlmpyError(
                f"Cannot read '{text}'. Write arithmetic in the coefficients {listing(names, 20)}."
            ) from None

    def at(self, values: Floats) -> float:
        """Its value at some coefficients."""
        variables = {f"{_PLACEHOLDER}{j}": values[j] for j in self.used} | dict(self.constants)
        try:
            result = numbers(Evaluator(Scope(None, variables), Memory()).value(self.node))
        except GlmpyError as error:
            raise GlmpyError(
                f"Cannot evaluate '{self.text}': {str(error).rpartition(f'{self.node.text}: ')[2]}"
            ) from None
        if result.size != 1:
            raise GlmpyError(f"'{self.text}' must give one number.")
        return result.item()

    def linear_form(self, width: int) -> tuple[Floats, float]:
        """Its weight on each coefficient, and its constant."""
        origin, weights = np.zeros(width), np.zeros(width)
        constant = self.at(origin)
        for j in self.used:
            weights[j] = self.at(np.where(np.arange(width) == j, 1.0, 0.0)) - constant
        for point in np.random.default_rng(0).normal(size=(2, width)) * 3:
            for own in (point, -point):
                slack = LINEAR_ROUNDING * (np.abs(weights) @ np.abs(own) + abs(constant))
                if not abs(self.at(own) - constant - weights @ own) <= slack:
                    raise GlmpyError(f"'{self.text}' is not linear in the coefficients. Use deltaMethod.")
        return weights, constant

    def gradient(self, values: Floats, steps: Floats) -> Floats:
        """Its derivatives, by central differences of fourth order."""
        gradient = np.zeros(len(values))
        for j in self.used:
            move = np.where(np.arange(len(values)) == j, steps[j], 0.0)
            near, far = (self.at(values + k * move) - self.at(values - k * move) for k in (1, 2))
            gradient[j] = (8 * near - far) / (12 * steps[j])
        return gradient
