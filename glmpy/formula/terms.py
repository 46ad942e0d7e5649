"""The algebra of terms: from a formula's tree to its variables and their interactions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from itertools import chain
from operator import or_
from typing import NamedTuple, TypeAlias

from glmpy.errors import GlmpyError, describe
from glmpy.formula.syntax import Node, name_node, parse, substitute

MAX_TERMS = 10_000
MAX_PRODUCTS = 2_000_000  # pairs of terms multiplied in one expansion, which take about a second
_OPERATORS = {"+", "-", "*", "/", ":", "^", "%in%"}

Term: TypeAlias = tuple[str, ...]  # the labels of the variables that are multiplied


class Grammar(NamedTuple):
    """What a bar may mean in a model's formula."""

    parts: int = 1  # right-hand sides, between which stands a |
    has_random: bool = False  # terms such as (1 | g)
    has_fixed_effects: bool = False  # factors after a |, as in fixest


PLAIN = Grammar()


class RandomTerm(NamedTuple):
    """Effects that vary by the groups which some variables make together."""

    effects: "Terms"
    grouping: Term
    text: str  # such as 1 | g


@dataclass(frozen=True)
class Terms:
    """An expanded formula."""

    response: Node | None
    variables: dict[str, Node]  # by label, in order of appearance: the response and removed ones too
    terms: tuple[Term, ...]  # in order of degree
    intercept: bool
    offsets: tuple[Node, ...]
    parts: tuple["Terms", ...] = ()  # as they were written between bars; the other fields are then their union
    bars: tuple[Node, ...] = ()  # a mixed model's terms as they were written, without their brackets
    random: tuple[RandomTerm, ...] = ()  # the same, with nesting written out
    fixed_effects: tuple[Term, ...] = ()  # those of the terms that stood after a bar. They come first

    @property
    def grammar(self) -> Grammar:
        """The one under which they were expanded."""
        return Grammar(len(self.parts) or 1, bool(self.random), bool(self.fixed_effects))

    @property
    def in_terms(self) -> list[str]:
        """The labels of the variables that the fixed terms multiply."""
        return list(dict.fromkeys(label for term in self.terms for label in term))

    @property
    def in_columns(self) -> list[str]:
        """The same with those of the random effects."""
        return list(dict.fromkeys([*self.in_terms, *(label for own in self.random for label in own.effects.in_terms)]))

    @property
    def labels(self) -> list[str]:
        """R's term labels."""
        return [":".join(term) for term in self.terms]

    def of_parts(self, terms: Sequence[Term] | None = None) -> list["Terms"]:
        """Each part with those of the ``terms`` that are its own. One that no part has belongs to all."""
        present = {frozenset(term): term for term in (self.terms if terms is None else terms)}
        written = [[frozenset(term) for term in part.terms] for part in self.parts]
        added = [key for key in present if not any(key in own for own in written)]
        return [
            Terms(
                None,
                self.variables,
                tuple(sorted((present[key] for key in [*own, *added] if key in present), key=len)),
                part.intercept,
                tuple(offset for offset in part.offsets if offset in self.offsets),
            )
            for part, own in zip(self.parts, written)
        ]

    def text(self, terms: Sequence[Term] | None = None, variables: Mapping[str, Node] | None = None) -> str:
        """The formula written out as a sum, perhaps of other ``terms`` that use further ``variables``."""
        nodes = {**self.variables, **(variables or {})}
        if self.parts and self.response:
            rights = [part.text(variables=nodes).removeprefix("~") for part in self.of_parts(terms)]
            return f"{self.response.text} ~ {' | '.join(dict.fromkeys(rights))}"

        def spell(label: str) -> str:
            return f"({label})" if nodes[label].kind in ("chain", "prefix") else label

        chosen = self.terms if terms is None else terms
        parts = [":".join(map(spell, term)) for term in chosen if term not in self.fixed_effects]
        parts += [f"({bar.text})" for bar in self.bars] + [offset.text for offset in self.offsets]
        right = " + ".join(parts) or "1"
        if not self.intercept:
            right += " - 1"
        after_bar = [nodes[term[0]].args[0].text for term in self.fixed_effects if term in chosen]
        if after_bar:
            right += f" | {' + '.join(after_bar)}"
        return f"{self.response.text} ~ {right}" if self.response else f"~{right}"


def sides(formula: str) -> tuple[Node | None, Node]:
    """The two sides of a formula; the left one may be absent."""
    if not isinstance(formula, str):
        raise GlmpyError(f'The formula must be a string such as "y ~ x", not {describe(formula)}.')
    node = parse(formula)
    if node.kind == "prefix" and node.name == "~":
        return None, node.args[0]
    if node.operators == ("~",):
        return node.args[0], node.args[1]
    raise GlmpyError(f'The formula "{formula[:200]}" needs exactly one ~, as in "y ~ x".')


def _too_many_terms() -> GlmpyError:
    return GlmpyError(
        f"The formula expands to more than {MAX_TERMS:,} terms. "
        "Lower the order of the interactions, or name fewer variables."
    )


def _unique(terms: Iterable[int]) -> list[int]:
    seen: dict[int, None] = {}
    for term in terms:
        seen[term] = None
        if len(seen) > MAX_TERMS:
            raise _too_many_terms()
    return list(seen)


class _Expansion:
    """Expands one formula. Here a term is a set of variables, held as the bits of an integer."""

    def __init__(self, dot: Node | Sequence[str] | None, has_random: bool = False) -> None:
        self.dot = dot
        self.has_random = has_random
        self.intercept = True
        self.products = 0
        self.nodes: list[Node] = []
        self.bits: dict[str, int] = {}

    def variable(self, node: Node) -> int:
        if node.text not in self.bits:
            if len(self.nodes) > MAX_TERMS:
                raise _too_many_terms()
            self.bits[node.text] = 1 << len(self.nodes)
            self.nodes.append(node)
        return self.bits[node.text]

    def cross(self, left: list[int], right: list[int]) -> list[int]:
        self.products += len(left) * len(right)
        if self.products > MAX_PRODUCTS:
            raise _too_many_terms()
        return _unique(a | b for a in left for b in right)

    def expand(self, node: Node, adding: bool = True) -> list[int]:
        """The terms of an expression. ``adding`` is false under a minus sign, which matters for 0 and 1."""
        if node.kind == "group":
            return self.expand(node.args[0], adding)
        if node.kind == "number" and node.number in (0, 1):
            self.intercept = adding == bool(node.number)
            return []
        if node.kind == "name" and node.name == ".":
            return self.expand_dot(adding)
        if node.kind == "prefix" and node.name in "+-":
            is_plus = node.name == "+"
            inner = self.expand(node.args[0], adding == is_plus)
            return inner if is_plus else []
        if node.kind == "chain" and _OPERATORS.issuperset(node.operators):
            return self.expand_sum(node, adding) if node.operators[0] in "+-" else self.expand_product(node, adding)
        if self.has_random and is_bar(node):
            return [self.variable(bar) for bar in uncorrelated(node)]
        _check_variable(node)
        return [self.variable(node)]

    def expand_dot(self, adding: bool) -> list[int]:
        if self.dot is None:
            raise GlmpyError("The formula uses '.', which stands for the data's other columns: pass data.")
        if isinstance(self.dot, Node):
            return self.expand(self.dot, adding)
        return [self.variable(name_node(column)) for column in self.dot]

    def expand_sum(self, node: Node, adding: bool) -> list[int]:
        kept = dict.fromkeys(self.expand(node.args[0], adding))
        for operator, operand in zip(node.operators, node.args[1:]):
            for term in self.expand(operand, adding == (operator == "+")):
                if operator == "+":
                    kept[term] = None
                else:
                    kept.pop(term, None)
        return _unique(kept)

    def expand_product(self, node: Node, adding: bool) -> list[int]:
        left = self.expand(node.args[0], adding)
        for operator, operand in zip(node.operators, node.args[1:]):
            if operator == "^":
                left = self.power(left, operand)
                continue
            right = self.expand(operand, adding)
            if operator == ":" or not left:  # as in R, nothing crossed with or nesting anything is nothing
                left = self.cross(left, right)
            elif operator == "*":
                left = _unique(chain(left, right, self.cross(left, right)))
            elif operator == "/":
                left = _unique(chain(left, self.cross([reduce(or_, left, 0)], right)))
            else:
                left = self.cross(left, [reduce(or_, right, 0)])
        return left

    def power(self, base: list[int], exponent: Node) -> list[int]:
        if exponent.kind != "number" or not exponent.number >= 1:
            raise GlmpyError(
                f"'^{exponent.text}' is no order of interaction. For an arithmetic power, use I(x^{exponent.text})."
            )
        result = base
        for _ in range(int(min(exponent.number, len(base) + 1)) - 1):
            result = self.cross(base, result)
        return result

    def labels(self, term: int) -> Term:
        labels = []
        while term:
            lowest_bit = term & -term
            labels.append(self.nodes[lowest_bit.bit_length() - 1].text)
            term ^= lowest_bit
        return tuple(labels)

    def finish(self, response: Node | None, right: Node) -> Terms:
        response_term = self.variable(response) if response else 0
        terms = self.expand(right)
        offsets = tuple(node for node in self.nodes if node.calls("offset"))
        offset_bits = sum(self.bits[node.text] for node in offsets)
        kept = [term for term in terms if term != response_term and not term & offset_bits]
        bars = {self.bits[node.text]: node for node in self.nodes[bool(response) :] if is_bar(node)}
        if any(term & bit and term != bit for term in kept for bit in bars):
            raise GlmpyError("A random term cannot be in an interaction. Put the variable inside it, as in (x | g).")
        by_degree = sorted((term for term in kept if term not in bars), key=int.bit_count)
        variables = {node.text: node for node in self.nodes if not (node.calls("offset") or node in bars.values())}
        written = tuple(bars[term] for term in kept if term in bars)
        random = tuple(term for bar in written for term in _random_terms(bar, variables))
        fixed = tuple(map(self.labels, by_degree))
        return Terms(response, variables, fixed, self.intercept, offsets, bars=written, random=random)


def is_bar(node: Node) -> bool:
    """Whether an expression is of the form ``x | g`` or ``x || g``."""
    return node.operators[:1] in (("|",), ("||",))


def uncorrelated(bar: Node) -> list[Node]:
    """``x || g`` as ``1 | g`` and ``0 + x | g``. A single bar stays as it is."""
    if len(bar.operators) > 1:
        raise GlmpyError(f"({bar.text}) has more than one bar. Write a term for each grouping factor.")
    if bar.operators == ("|",):
        return [bar]
    effects = _Expansion(None).finish(None, bar.args[0])
    lefts = ["1"] if effects.intercept else []
    lefts += [f"0 + {label}" for label in effects.labels]
    return [parse(f"{left} | {bar.args[1].text}") for left in lefts]


def _random_terms(bar: Node, variables: dict[str, Node]) -> list[RandomTerm]:
    """One for each level of nesting, from the innermost out as lme4 names them. Their variables join the others."""
    left, right = bar.args
    effects, groups = (_Expansion(None).finish(None, side) for side in (left, right))
    is_nested = any("/" in node.operators for node in right.walk() if node.kind == "chain")
    if effects.offsets or groups.offsets or not groups.terms or (len(groups.terms) > 1 and not is_nested):
        raise GlmpyError(f"({bar.text}) needs effects before its bar, and after it a factor such as g, a:b or a/b.")
    variables |= effects.variables | groups.variables
    groupings = [term[::-1] for term in reversed(groups.terms)] if is_nested else groups.terms
    return [RandomTerm(effects, grouping, f"{left.text} | {':'.join(grouping)}") for grouping in groupings]


def _check_variable(node: Node) -> None:
    if is_bar(node):
        raise GlmpyError(f"'{node.text}' is a random effect: fit the model with lmer or glmer. For 'or', use I().")
    if node.kind in ("number", "string", "logical", "null"):
        raise GlmpyError(
            f"{node.text} cannot be a term. Put arithmetic inside I(), and an odd column name in `backticks`."
        )


def _in_parts(
    response: Node | None, right: Node, dots: Sequence[Node | Sequence[str] | None], has_random: bool
) -> Terms:
    """Expand a part for each meaning of ``.``. Without bars, every part is the whole right-hand side."""
    if len(dots) == 1:
        return _Expansion(dots[0], has_random).finish(response, right)
    written = right.args if set(right.operators) == {"|"} else [right] * len(dots)
    if len(written) != len(dots):
        raise GlmpyError(f"'{right.text}' has {len(written)} parts between bars, and the model takes {len(dots)}.")
    parts = tuple(_Expansion(dot).finish(response, own) for dot, own in zip(dots, written))
    variables = {label: node for part in parts for label, node in part.variables.items()}
    terms = {frozenset(term): term for part in reversed(parts) for term in part.terms}
    ordered = sorted(dict.fromkeys(terms[frozenset(term)] for part in parts for term in part.terms), key=len)
    offsets = tuple(dict.fromkeys(offset for part in parts for offset in part.offsets))
    return Terms(response, variables, tuple(ordered), True, offsets, parts)


def _factors_after_bar(node: Node, dot: Node | None) -> list[Node]:
    """Each variable of a sum, as a factor."""
    refusal = GlmpyError(f"After the bar, write a sum of factors, not {node.text}. To cross two, use paste(a, b).")
    summands = node.args if node.kind == "chain" else ()
    if not all(set(own.operators) <= {"+", "-"} for own in (node, *summands)):
        raise refusal
    terms = _Expansion(dot).finish(None, node)
    if terms.offsets or any(len(term) > 1 for term in terms.terms):
        raise refusal
    nodes = [terms.variables[label] for (label,) in terms.terms]
    return [own if own.calls("factor") and len(own.args) == 1 else parse(f"factor({own.text})") for own in nodes]


def _with_fixed_effects(terms: Terms, factors: Sequence[Node]) -> Terms:
    """They come first, so that a variable which they give is the one that is aliased."""
    own = tuple((node.text,) for node in factors)
    variables = terms.variables | {node.text: node for node in factors}
    return replace(terms, variables=variables, terms=tuple(dict.fromkeys([*own, *terms.terms])), fixed_effects=own)


@lru_cache(maxsize=512)
def expand(formula: str, dot: tuple[str, ...] | None = None, grammar: Grammar = PLAIN) -> Terms:
    """Expand a formula, in which ``.`` stands for the columns ``dot``."""
    left, right = sides(formula)
    if grammar.has_fixed_effects and right.operators == ("|",):
        factors = _factors_after_bar(right.args[1], None)
        others = dot and tuple(name for name in dot if name not in right.args[1].names())
        return _with_fixed_effects(_Expansion(others).finish(left, right.args[0]), factors)
    return _in_parts(left, right, [dot] * grammar.parts, grammar.has_random)


@lru_cache(maxsize=512)
def has_dot(formula: str) -> bool:
    """Whether the right-hand side uses ``.``."""
    return "." in sides(formula)[1].names()


def has_random_terms(formula: str) -> bool:
    """Whether the right-hand side adds a term such as ``(1 | g)``."""
    right = sides(formula)[1]
    summands = right.args if right.kind == "chain" else [right]
    return any(node.kind == "group" and is_bar(node.args[0]) for node in summands)


def with_tilde(text: str) -> str:
    """A right-hand side that was given alone, as a one-sided formula."""
    return text if "~" in text else "~" + text


def revise(old: Terms, change: str) -> Terms:
    """Apply a change such as ``". ~ . - x"``, in which ``.`` stands for the old side."""
    left, right = sides(with_tilde(change))
    response = old.response
    if left is not None and response is not None and left.text != ".":
        response = substitute(left, response)
    if old.fixed_effects or (right.operators == ("|",) and not (old.parts or old.random)):
        before, after = right.args if right.operators == ("|",) else (right, name_node("."))
        plain = old.text([term for term in old.terms if term not in old.fixed_effects])
        factors = _factors_after_bar(after, parse(" + ".join(label for (label,) in old.fixed_effects) or "1"))
        return _with_fixed_effects(_Expansion(sides(plain)[1]).finish(response, before), factors)
    return _in_parts(response, right, [sides(part.text())[1] for part in old.of_parts() or [old]], bool(old.random))


def droppable(terms: Sequence[Term], keep: Iterable[Term] = ()) -> list[Term]:
    """The terms that no other term contains, less those to ``keep``."""
    kept = set(map(frozenset, keep))
    interactions = [frozenset(term) for term in terms if len(term) > 1]

    def is_free(term: frozenset[str]) -> bool:
        return term not in kept and not any(term < other for other in interactions)

    return [term for term in terms if is_free(frozenset(term))]


def addable(terms: Sequence[Term], scope: Sequence[Term]) -> list[Term]:
    """The terms of ``scope`` that are absent, and contain no other absent one."""
    present = set(map(frozenset, terms))
    absent = {frozenset(term): term for term in scope if frozenset(term) not in present}
    return [term for key, term in absent.items() if len(key) == 1 or not any(other < key for other in absent)]
