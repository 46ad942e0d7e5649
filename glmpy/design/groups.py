"""The random part of a design: each grouping factor's levels, and the columns whose effects vary by them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import or_

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.design.frame import ModelFrame
from glmpy.design.schema import Schema
from glmpy.design.variables import Variable
from glmpy.engine.rows import GroupRows
from glmpy.errors import GlmpyError, listing
from glmpy.formula.conversion import as_text
from glmpy.formula.functions.factors import present_levels, with_sorted_levels
from glmpy.formula.learning import Memory, gather
from glmpy.formula.terms import RandomTerm, Term
from glmpy.formula.values import Matrix, take

LEARNT = "groups"  # the key of what is learnt here, which no formula replays
ROWS_READ = 1000  # enough to find a few new groups to name in a message
MAX_EFFECTS = 100  # in one term, whose covariance has about half the square of that for parameters


@dataclass(frozen=True, eq=False)
class Grouping:
    """A grouping factor. Its groups are those combinations of some variables' levels that occur."""

    variables: Term
    levels: tuple[tuple[str, ...], ...]  # of each variable
    cells: Positions  # each group's place in the grid of those, in which the last variable varies fastest

    @property
    def label(self) -> str:
        """Such as ``class:school``."""
        return ":".join(self.variables)

    @cached_property
    def names(self) -> list[str]:
        """Of the groups."""
        codes = np.unravel_index(self.cells, [len(own) for own in self.levels])
        return [
            ":".join(parts) for parts in zip(*(np.array(own, dtype=object)[k] for own, k in zip(self.levels, codes)))
        ]

    def codes(self, frame: ModelFrame, *, may_be_new: bool) -> Positions:
        """Each row's group; -1 for one that the fit has not seen, which is refused unless it ``may_be_new``."""
        cells = _cells(self.variables, self.levels, frame)
        if len(self.variables) > 1:
            places = np.searchsorted(self.cells, cells).clip(max=len(self.cells) - 1)
            cells = np.where(self.cells[places] == cells, places, -1)
        is_new = cells[frame.used_rows] < 0
        if is_new.any() and not may_be_new:
            rows = np.arange(frame.size)[frame.used_rows][is_new][:ROWS_READ]
            parts = (as_text(take(frame.values[label], rows)).strings() for label in self.variables)
            raise GlmpyError(
                f"{self.label} has the group {listing(dict.fromkeys(map(':'.join, zip(*parts))))}, which the fit has "
                'not seen. For an effect of zero there, predict with allow_new_levels=True, or with re_form="~0".'
            )
        return cells


def _cells(variables: Term, levels: Sequence[Sequence[str]], frame: ModelFrame) -> Positions:
    codes = [as_text(frame.values[label]).codes_in(own) for label, own in zip(variables, levels)]
    if len(codes) == 1:
        return codes[0]
    is_known = np.min(codes, axis=0) >= 0
    return np.where(is_known, np.ravel_multi_index(codes, [len(own) for own in levels], mode="clip"), -1)


def _learn_levels(frame: ModelFrame, memory: Memory, label: str) -> tuple[str, ...]:
    if isinstance(frame.values[label], Matrix):
        raise GlmpyError(f"{label} has several columns, so it cannot be a grouping factor.")
    text = as_text(frame.used(label))
    found = memory.learn((LEARNT, label), partial(present_levels, text), or_)
    return tuple(with_sorted_levels(take(text, np.empty(0, dtype=np.intp)), found).levels)


def _learn_grouping(frame: ModelFrame, memory: Memory, known: Mapping[str, tuple[str, ...]], term: Term) -> Grouping:
    levels = tuple(known[label] for label in term)
    if len(term) == 1:
        return Grouping(term, levels, np.arange(len(levels[0])))

    def present() -> Positions:
        return np.unique(_cells(term, levels, frame)[frame.used_rows])

    return Grouping(term, levels, memory.learn((LEARNT, ":".join(term)), present, np.union1d))


@dataclass(frozen=True, eq=False)
class RandomDesign:
    """The random terms in lme4's order, each with its own columns and the place of its grouping factor."""

    groupings: tuple[Grouping, ...]
    terms: tuple[RandomTerm, ...]
    schemas: tuple[Schema, ...]
    factors: tuple[int, ...]

    @classmethod
    def of(
        cls,
        terms: Sequence[RandomTerm],
        variables: Mapping[str, Variable],
        frame: ModelFrame,
        memory: Memory,
        size: int,
    ) -> "RandomDesign":
        """Learn the groups. ``variables`` has all that the effects use."""
        groups = list(dict.fromkeys(term.grouping for term in terms))
        labels = list(dict.fromkeys(label for own in groups for label in own))
        levels = dict(zip(labels, gather(partial(_learn_levels, frame, memory), labels)))
        found = dict(zip(groups, gather(partial(_learn_grouping, frame, memory, levels), groups)))
        counts = [len(found[term.grouping].cells) for term in terms]
        if counts != sorted(counts, reverse=True):  # as in lme4, equal ones then change places
            terms = [terms[i] for i in np.argsort(counts, kind="stable")[::-1]]
        groups = list(dict.fromkeys(term.grouping for term in terms))
        schemas = [
            Schema.of(term.effects, {own: variables[own] for own in term.effects.in_terms}, size) for term in terms
        ]
        for term, schema in zip(terms, schemas):
            if not 0 < schema.width <= MAX_EFFECTS:
                raise GlmpyError(f"({term.text}) has {schema.width} effects in each group. Give it 1 to {MAX_EFFECTS}.")
        factors = tuple(groups.index(term.grouping) for term in terms)
        return cls(tuple(found[own] for own in groups), tuple(terms), tuple(schemas), factors)

    def terms_of(self, factor: int) -> list[int]:
        """The places of a grouping factor's terms."""
        return [i for i, own in enumerate(self.factors) if own == factor]

    def columns(self, term: int, frame: ModelFrame) -> Floats:
        """A term's columns in all the rows of a frame."""
        return self.schemas[term].matrix(frame).packed().dense()

    def rows(self, frame: ModelFrame) -> tuple[GroupRows, ...]:
        """Each grouping factor's codes, with the columns of all its terms."""
        return tuple(
            GroupRows(
                grouping.codes(frame, may_be_new=False).astype(np.int32),
                np.concatenate([self.columns(term, frame) for term in self.terms_of(factor)]),
            )
            for factor, grouping in enumerate(self.groupings)
        )


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """Estimated random effects, which enter a linear predictor as an offset does."""

    design: RandomDesign
    values: Mapping[int, Floats]  # for some terms by their places: columns by groups
    takes_new_groups: bool = False

    @property
    def variables(self) -> list[str]:
        """The labels of those that new rows need."""
        terms = [self.design.terms[term] for term in self.values]
        return [label for term in terms for label in (*term.grouping, *term.effects.in_terms)]

    @property
    def groupings(self) -> list[Grouping]:
        """Those of its terms."""
        return [self.design.groupings[self.design.factors[term]] for term in self.values]

    def offset(self, frame: ModelFrame) -> Floats:
        """Each row's share of the linear predictor."""
        total = np.zeros(frame.size)
        design = self.design
        for factor in {design.factors[term] for term in self.values}:
            codes = design.groupings[factor].codes(frame, may_be_new=self.takes_new_groups)
            for term in sorted(self.values.keys() & design.terms_of(factor)):
                total += np.where(codes < 0, 0, (design.columns(term, frame) * self.values[term][:, codes]).sum(axis=0))
        return total
