"""R's expressions: from text to a tree whose nodes carry R's spelling of themselves."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple, NoReturn

from glmpy.errors import GlmpyError
from glmpy.formula.labels import EXACT_WHOLE
from glmpy.printing.numbers import format_number

MAX_LENGTH = 200_000
MAX_DEPTH = 50

_NAME = r"(?:[^\W\d_]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"""(?P<space>\s+|\#[^\n]*)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    |(?P<name>(?:{_NAME}:::?)?(?:{_NAME}|_[\w.]*))
    |(?P<quoted>`(?:\\.|[^`\\])+`)
    |(?P<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    |(?P<symbol>%[^%\s]*%|\*\*|[<>=!]=|&&?|\|\|?|\[\[|[-+*/^:~<>!()\[\]{{}},=$])""",
    re.VERBOSE | re.DOTALL,
)
# R's precedence, from the loosest to the tightest. "%" stands for every %operator%.
_INFIX = {"~": 1, "|": 2, "||": 2, "&": 3, "&&": 3, "+": 6, "-": 6, "*": 7, "/": 7, "%": 8, ":": 9, "^": 11}
_INFIX |= dict.fromkeys(["<", ">", "<=", ">=", "==", "!="], 5)
_PREFIX = {"~": 1, "!": 4, "-": 10, "+": 10}
_WRITTEN_WITHOUT_SPACES = {"/", "^", ":", "%%", "%/%"}
_LOGICAL = {"TRUE": 1.0, "FALSE": 0.0, "True": 1.0, "False": 0.0, "NA": math.nan}
_NUMBERS = {"Inf": math.inf, "NaN": math.nan}
_RESERVED = {*_LOGICAL, *_NUMBERS, "NULL", "if", "else", "for", "in", "while", "repeat", "function", "next", "break"}
_ESCAPES = {"n": "\n", "t": "\t"}


class Node(NamedTuple):
    """One expression. A chain holds a run of operators that bind equally, so a long sum is wide and not deep."""

    kind: Literal["name", "number", "string", "logical", "null", "empty", "group", "prefix", "chain", "call", "index"]
    text: str
    name: str = ""  # of a variable or a function; a string's content; a prefix operator; a subscript's bracket
    number: float = math.nan
    operators: tuple[str, ...] = ()  # between the arguments of a chain
    args: tuple["Node", ...] = ()
    keywords: tuple[str, ...] = ()  # the name of each argument, or ""

    def walk(self) -> Iterator["Node"]:
        """This node and all below it."""
        yield self
        for arg in self.args:
            yield from arg.walk()

    def names(self) -> list[str]:
        """The variables that the expression mentions."""
        return [node.name for node in self.walk() if node.kind == "name"]

    def calls(self, *functions: str) -> bool:
        """Whether this is a call to one of some functions."""
        return self.kind == "call" and self.name in functions


@lru_cache(maxsize=4096)
def name_node(name: str) -> Node:
    """The node for a variable, in backticks where R would need them."""
    if re.fullmatch(_NAME, name) and name not in _RESERVED:
        return Node("name", name, name)
    escaped = re.sub(r"([`\\])", r"\\\1", name)
    return Node("name", f"`{escaped}`", name)


def _string_node(content: str) -> Node:
    escaped = re.sub(r'(["\\])', r"\\\1", content).replace("\n", "\\n").replace("\t", "\\t")
    return Node("string", f'"{escaped}"', content)


def _number_node(token: str) -> Node:
    digits = token.removesuffix("L")
    if digits.isdigit() and EXACT_WHOLE <= float(digits) < 2**64:  # an ID, which keeps every digit
        return Node("number", str(int(digits)), number=int(digits))
    return Node("number", format_number(float(digits), 15), number=float(digits))


def _unquote(token: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1], flags=re.DOTALL)


def _precedence(symbol: str) -> int:
    return _INFIX.get("%" if symbol.startswith("%") else symbol, 0)


class _Arguments(NamedTuple):
    nodes: tuple[Node, ...]
    keywords: tuple[str, ...]

    @property
    def text(self) -> str:
        pairs = zip(self.keywords, self.nodes)
        texts = [f"{name_node(keyword).text} = {node.text}" if keyword else node.text for keyword, node in pairs]
        return ", ".join(texts)


class _Parser:
    """Precedence climbing, with one token of lookahead."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.start = self.end = 0
        self.kind = self.token = self.symbol = ""
        self.advance()

    def fail(self, problem: str) -> NoReturn:
        first_shown = max(0, self.start - 60)
        line = re.sub(r"\s", " ", self.source[first_shown : self.start + 40])
        caret = " " * (self.start - first_shown) + "^"
        raise GlmpyError(f"Cannot read the formula: {problem} at character {self.start + 1}.\n  {line}\n  {caret}")

    def advance(self) -> None:
        """Move to the next token that is not a space or a comment."""
        self.kind = "space"
        while self.kind == "space":
            self.start = self.end
            found = _TOKEN.match(self.source, self.start)
            if found is not None:
                self.kind = str(found.lastgroup)
                self.token = found[0]
                self.end = found.end()
            elif self.start == len(self.source):
                self.kind = "end"
                self.token = ""
            else:
                stray = self.source[self.start]
                self.fail(f"this {stray} is never closed" if stray in "\"'`" else f"unexpected {stray!r}")
        self.symbol = self.token.replace("**", "^") if self.kind == "symbol" else ""

    def expect(self, symbol: str) -> None:
        if self.symbol != symbol:
            self.fail(f"expected '{symbol}'")
        self.advance()

    def check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            self.fail(f"it is nested more than {MAX_DEPTH} deep; compute a part as a column first,")

    def expression(self, tighter_than: int, depth: int) -> Node:
        self.check_depth(depth)
        left = self.operand(depth)
        while _precedence(self.symbol) > tighter_than:
            left = self.chain(left, depth)
        return left

    def chain(self, first: Node, depth: int) -> Node:
        precedence = _precedence(self.symbol)
        operands = [first]
        operators = []
        texts = [first.text]
        while _precedence(self.symbol) == precedence:
            operator = self.symbol
            self.advance()
            groups_rightwards = operator == "^"
            operand = self.expression(precedence - groups_rightwards, depth + 1)
            operands.append(operand)
            operators.append(operator)
            texts += [operator if operator in _WRITTEN_WITHOUT_SPACES else f" {operator} ", operand.text]
        return Node("chain", "".join(texts), operators=tuple(operators), args=tuple(operands))

    def operand(self, depth: int) -> Node:
        if self.symbol in _PREFIX:
            operator = self.symbol
            self.advance()
            inner = self.expression(_PREFIX[operator], depth + 1)
            return Node("prefix", operator + inner.text, operator, args=(inner,))
        node = self.atom(depth)
        while self.symbol in ("$", "[", "[["):
            depth += 1
            self.check_depth(depth)
            node = self.subscript(node, depth)
        return node

    def subscript(self, base: Node, depth: int) -> Node:
        bracket = self.symbol
        self.advance()
        if bracket == "$":
            if self.kind not in ("name", "quoted", "string"):
                self.fail("expected a column's name")
            column = self.token if self.kind == "name" else _unquote(self.token)
            self.advance()
            return Node("index", f"{base.text}${name_node(column).text}", "$", args=(base, _string_node(column)))
        inside = self.arguments("]", depth)
        if bracket == "[[":
            self.expect("]")
        text = f"{base.text}{bracket}{inside.text}{']' * len(bracket)}"
        return Node("index", text, bracket, args=(base, *inside.nodes), keywords=("", *inside.keywords))

    def atom(self, depth: int) -> Node:
        if self.kind in ("symbol", "end"):
            return self.bracketed(depth)
        kind, token = self.kind, self.token
        self.advance()
        if kind == "number":
            return _number_node(token)
        if kind == "string":
            return _string_node(_unquote(token))
        if kind == "quoted":
            return name_node(_unquote(token))
        if self.symbol == "(":
            self.advance()
            return _call_node(token, self.arguments(")", depth))
        if token in _NUMBERS:
            return Node("number", token, number=_NUMBERS[token])
        if token in _LOGICAL:
            return Node("logical", token, number=_LOGICAL[token])
        return Node("null", token) if token == "NULL" else name_node(token)

    def bracketed(self, depth: int) -> Node:
        """R's round brackets, or formulaic's: ``{x**2}`` is ``I(x^2)``, and ``[a, b]`` is ``c(a, b)``."""
        opener = self.symbol
        if opener not in ("(", "{", "["):
            self.fail("expected a name or a number" + (f", not '{self.token}'," if self.token else ""))
        self.advance()
        if opener == "[":
            items = self.arguments("]", depth)
            return _call_node("c", items)._replace(text=f"[{items.text}]")
        inner = self.expression(0, depth + 1)
        if opener == "{":
            self.expect("}")
            return _call_node("I", _Arguments((inner,), ("",)))
        self.expect(")")
        return Node("group", f"({inner.text})", args=(inner,))

    def arguments(self, closer: str, depth: int) -> _Arguments:
        nodes: list[Node] = []
        keywords: list[str] = []
        while nodes or self.symbol != closer:
            keyword = ""
            node = Node("empty", "") if self.symbol in (",", closer) else self.expression(0, depth + 1)
            if self.symbol == "=" and node.kind in ("name", "string"):
                self.advance()
                keyword = node.name
                node = self.expression(0, depth + 1)
            nodes.append(node)
            keywords.append(keyword)
            if self.symbol != ",":
                break
            self.advance()
        self.expect(closer)
        return _Arguments(tuple(nodes), tuple(keywords))


def _call_node(function: str, arguments: _Arguments) -> Node:
    without_package = function.rpartition(":")[2]
    text = f"{function}({arguments.text})"
    nodes = arguments.nodes
    if function == "Q":  # its string names a variable, which must be found among the expression's names
        nodes = tuple(node._replace(args=(name_node(node.name),)) if node.kind == "string" else node for node in nodes)
    return Node("call", text, without_package, args=nodes, keywords=arguments.keywords)


@lru_cache(maxsize=512)
def parse(source: str) -> Node:
    """The tree of an R expression."""
    if len(source) > MAX_LENGTH:
        raise GlmpyError(
            f"The formula has {len(source):,} characters; the limit is {MAX_LENGTH:,}. "
            "Use '.' or a matrix to name many columns."
        )
    parser = _Parser(source)
    node = parser.expression(0, 0)
    if parser.kind != "end":
        hint = " (a name with spaces needs `backticks`)" if parser.kind == "name" else ""
        parser.fail(f"unexpected '{parser.token}'{hint}")
    return node


def substitute(node: Node, dot: Node) -> Node:
    """``node`` with ``dot`` in place of each ``.``."""
    tokens = [found[0] for found in _TOKEN.finditer(node.text)]
    for i, token in enumerate(tokens):
        if token == ".":
            is_whole_argument = "".join(tokens[max(i - 1, 0) : i + 2]) in ("(.)", "(.,")
            needs_brackets = dot.kind in ("chain", "prefix") and not is_whole_argument
            tokens[i] = f"({dot.text})" if needs_brackets else dot.text
    return parse("".join(tokens))
