"""The algebra of terms: from a formula's tree to its variables and their interactions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import chain
from operator import or_
from typing import Any

from glmpy.errors import GlmpyError
from glmpy.formula.syntax import Node, name, parse, substitute

MAX_TERMS = 10_000
_MAX_PAIRS = 2_000_000
_OPERATORS = {"+", "-", "*", "/", ":", "^", "%in%"}
Term = tuple[str, ...]  # the labels of the variables that are multiplied


@dataclass(frozen=True)
class Terms:
    """An expanded formula."""

    response: Node | None
    variables: dict[str, Node]  # of the right-hand side in order of appearance, removed ones too
    terms: tuple[Term, ...]  # by degree
    intercept: bool
    offsets: tuple[Node, ...]

    @property
    def labels(self) -> list[str]:
        """R's term labels."""
        return [":".join(term) for term in self.terms]

    def text(self, terms: Sequence[Term] | None = None, variables: dict[str, Node] | None = None) -> str:
        """The formula written out as a sum, perhaps of other terms."""
        nodes = {**self.variables, **(variables or {})}
        wrapped = {label: f"({label})" if n.kind in ("chain", "prefix") else label for label, n in nodes.items()}
        parts = [":".join(map(wrapped.__getitem__, term)) for term in (self.terms if terms is None else terms)]
        right = " + ".join([*parts, *(offset.text for offset in self.offsets)]) or "1"
        left = f"{self.response.text} ~ " if self.response else "~"
        return left + right + ("" if self.intercept else " - 1")


def sides(formula: Any) -> tuple[Node | None, Node]:
    """The two sides of a formula; the left one may be absent."""
    if not isinstance(formula, str):
        raise GlmpyError(f'The formula must be a string such as "y ~ x", not a {type(formula).__name__}.')
    node = parse(formula)
    if node.kind == "prefix" and node.value == "~":
        return None, node.args[0]
    if node.kind == "chain" and node.value == ("~",):
        return node.args[0], node.args[1]
    raise GlmpyError(f'The formula "{formula[:200]}" needs exactly one ~, as in "y ~ x".')


def _too_many() -> GlmpyError:
    return GlmpyError(
        f"The formula expands to more than {MAX_TERMS:,} terms. "
        "Lower the order of the interactions, or name fewer variables."
    )


def _unique(masks: Iterable[int]) -> list[int]:
    seen: dict[int, None] = {}
    for mask in masks:
        seen[mask] = None
        if len(seen) > MAX_TERMS:
            raise _too_many()
    return list(seen)


class _Expansion:
    """A term is a bit mask over the variables."""

    def __init__(self, dot: Node | Sequence[str] | None) -> None:
        self.dot, self.intercept, self.pairs = dot, True, 0
        self.nodes: list[Node] = []
        self.bits: dict[str, int] = {}

    def variable(self, node: Node) -> int:
        if node.text not in self.bits:
            if len(self.nodes) > MAX_TERMS:
                raise _too_many()
            self.bits[node.text] = 1 << len(self.nodes)
            self.nodes.append(node)
        return self.bits[node.text]

    def cross(self, left: list[int], right: list[int]) -> list[int]:
        self.pairs += len(left) * len(right)
        if self.pairs > _MAX_PAIRS:
            raise _too_many()
        return _unique(a | b for a in left for b in right)

    def expand(self, node: Node, adding: bool = True) -> list[int]:
        if node.kind == "group":
            return self.expand(node.args[0], adding)
        if node.kind == "number" and node.value in (0, 1):
            self.intercept = adding == bool(node.value)
            return []
        if node.kind == "name" and node.value == ".":
            if self.dot is None:
                raise GlmpyError("The formula uses '.', which stands for the data's other columns: pass data.")
            if isinstance(self.dot, Node):
                return self.expand(self.dot, adding)
            return [self.variable(name(column)) for column in self.dot]
        if node.kind == "prefix" and node.value in "+-":
            inner = self.expand(node.args[0], adding == (node.value == "+"))
            return inner if node.value == "+" else []
        if node.kind == "chain" and _OPERATORS.issuperset(node.value):
            return self.combine(node, adding)
        if node.kind == "chain" and node.value[0] == "|":
            raise GlmpyError(f"'{node.text}' is a random effect, which glmpy does not fit. For 'or', use I().")
        if node.kind in ("number", "string", "constant"):
            raise GlmpyError(
                f"{node.text} cannot be a term. Put arithmetic inside I(), and an odd column name in `backticks`."
            )
        return [self.variable(node)]

    def combine(self, node: Node, adding: bool) -> list[int]:
        left = self.expand(node.args[0], adding)
        if node.value[0] in "+-":
            kept = dict.fromkeys(left)
            for symbol, operand in zip(node.value, node.args[1:]):
                for mask in self.expand(operand, adding == (symbol == "+")):
                    kept.setdefault(mask) if symbol == "+" else kept.pop(mask, None)
            return _unique(kept)
        for symbol, operand in zip(node.value, node.args[1:]):
            if symbol == "^":
                left = self.power(left, operand)
                continue
            right = self.expand(operand, adding)
            if symbol == ":" or not left:  # as in R, nothing crossed with or nesting anything is nothing
                left = self.cross(left, right)
            elif symbol == "*":
                left = _unique(chain(left, right, self.cross(left, right)))
            elif symbol == "/":
                left = _unique(chain(left, self.cross([reduce(or_, left, 0)], right)))
            else:
                left = self.cross(left, [reduce(or_, right, 0)])
        return left

    def power(self, base: list[int], exponent: Node) -> list[int]:
        if exponent.kind != "number" or not exponent.value >= 1:
            raise GlmpyError(
                f"'^{exponent.text}' is no order of interaction. For an arithmetic power, use I(x^{exponent.text})."
            )
        result = base
        for _ in range(int(min(exponent.value, len(base) + 1)) - 1):
            result = self.cross(base, result)
        return result

    def labels(self, mask: int) -> Term:
        labels = []
        while mask:
            lowest = mask & -mask
            labels.append(self.nodes[lowest.bit_length() - 1].text)
            mask ^= lowest
        return tuple(labels)

    def finish(self, response: Node | None, right: Node) -> Terms:
        own = self.variable(response) if response else 0
        masks = self.expand(right)
        offsets = tuple(node for node in self.nodes if node.kind == "call" and node.value == "offset")
        excluded = sum(self.bits[node.text] for node in offsets)
        kept = sorted((mask for mask in masks if not mask & excluded and mask != own), key=int.bit_count)
        variables = {node.text: node for node in self.nodes if not self.bits[node.text] & excluded}
        return Terms(response, variables, tuple(map(self.labels, kept)), self.intercept, offsets)


@lru_cache(maxsize=512)
def expand(formula: str, dot: tuple[str, ...] | None = None) -> Terms:
    """Expand a formula, in which ``.`` stands for the columns ``dot``."""
    return _Expansion(dot).finish(*sides(formula))


@lru_cache(maxsize=512)
def has_dot(formula: str) -> bool:
    """Whether the right-hand side uses ``.``."""
    return "." in sides(formula)[1].names()


def revise(old: Terms, change: str) -> Terms:
    """Apply a change such as ``". ~ . - x"``, in which ``.`` stands for the old side."""
    left, right = sides(change if not isinstance(change, str) or "~" in change else "~" + change)
    response = old.response
    if left is not None and response is not None and left.text != ".":
        response = substitute(left, response)
    return _Expansion(sides(old.text())[1]).finish(response, right)


def droppable(terms: Sequence[Term], keep: Iterable[Term] = ()) -> list[Term]:
    """The terms that no other term contains, less those to ``keep``."""
    sets, kept = [frozenset(term) for term in terms], set(map(frozenset, keep))
    larger = [s for s in sets if len(s) > 1]
    return [t for t, s in zip(terms, sets) if s not in kept and not any(s < other for other in larger)]


def addable(terms: Sequence[Term], scope: Sequence[Term]) -> list[Term]:
    """The terms of ``scope`` that are absent, and contain no other absent one."""
    present = set(map(frozenset, terms))
    absent = {frozenset(term): term for term in scope if frozenset(term) not in present}
    return [term for s, term in absent.items() if len(s) == 1 or not any(other < s for other in absent)]
