"""R's expressions: text to a tree whose nodes carry R's spelling of themselves."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn

from glmpy.errors import GlmpyError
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
    |(?P<symbol>%[^%\s]*%|\*\*|[<>=!]=|&&?|\|\|?|\[\[|[-+*/^:~<>!()\[\],=$])""",
    re.VERBOSE | re.DOTALL,
)
_BINDING = {"~": 1, "|": 2, "||": 2, "&": 3, "&&": 3, "+": 6, "-": 6, "*": 7, "/": 7, "%": 8, ":": 9, "^": 11}
_BINDING |= dict.fromkeys(["<", ">", "<=", ">=", "==", "!="], 5)
_PREFIX = {"~": 1, "!": 4, "-": 10, "+": 10}
_TIGHT = {"/", "^", ":", "%%", "%/%"}
_CONSTANTS = {"TRUE": True, "FALSE": False, "True": True, "False": False, "NA": None, "NULL": None}
_NUMBERS = {"Inf": float("inf"), "NaN": float("nan")}
_RESERVED = {*_CONSTANTS, *_NUMBERS, "if", "else", "for", "in", "while", "repeat", "function", "next", "break"}
_ESCAPES = {"n": "\n", "t": "\t"}


class Node(NamedTuple):
    """One expression.

    ``kind`` is name, number, string, constant, empty, group, prefix, chain, call or index.
    A chain holds a run of operators that bind equally, so a long sum is wide and not deep.
    """

    kind: str
    text: str
    value: Any = None  # the name, literal, function, operator or operators
    args: tuple["Node", ...] = ()
    keywords: tuple[str, ...] = ()  # the name of each argument, or ""

    def walk(self) -> Iterator["Node"]:
        """This node and all below it."""
        yield self
        for arg in self.args:
            yield from arg.walk()

    def names(self) -> list[str]:
        """The variables that the expression mentions."""
        return [node.value for node in self.walk() if node.kind == "name"]


@lru_cache(maxsize=4096)
def name(value: str) -> Node:
    """The node for a variable, in backticks where R would need them."""
    plain = re.fullmatch(_NAME, value) and value not in _RESERVED
    return Node("name", value if plain else "`" + re.sub(r"([`\\])", r"\\\1", value) + "`", value)


def _string(value: str) -> Node:
    escaped = re.sub(r'(["\\])', r"\\\1", value).replace("\n", "\\n").replace("\t", "\\t")
    return Node("string", f'"{escaped}"', value)


def _unquote(token: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1], flags=re.DOTALL)


def _binding(symbol: str) -> int:
    return _BINDING.get("%" if symbol.startswith("%") else symbol, 0)


class _Parser:
    def __init__(self, source: str) -> None:
        self.source, self.at = source, 0
        self.advance()

    def fail(self, problem: str) -> NoReturn:
        start = max(0, self.start - 60)
        line = re.sub(r"\s", " ", self.source[start : self.start + 40])
        raise GlmpyError(
            f"Cannot read the formula: {problem} at character {self.start + 1}.\n"
            f"  {line}\n  {' ' * (self.start - start)}^"
        )

    def advance(self) -> None:
        self.kind = "space"
        while self.kind == "space":
            self.start = self.at
            found = _TOKEN.match(self.source, self.at)
            if found is None:
                self.kind, self.token = "end", ""
                if stray := self.source[self.at : self.at + 1]:
                    self.fail(f"this {stray} is never closed" if stray in "\"'`" else f"unexpected {stray!r}")
            else:
                self.kind, self.token, self.at = str(found.lastgroup), found[0], found.end()
        self.symbol = self.token.replace("**", "^") if self.kind == "symbol" else ""

    def expect(self, symbol: str) -> None:
        if self.symbol != symbol:
            self.fail(f"expected '{symbol}'")
        self.advance()

    def check(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            self.fail(f"it is nested more than {MAX_DEPTH} deep; compute a part as a column first,")

    def expression(self, above: int, depth: int) -> Node:
        self.check(depth)
        left = self.operand(depth)
        while (binding := _binding(self.symbol)) > above:
            operands, symbols, text = [left], [], [left.text]
            while _binding(self.symbol) == binding:
                symbol = self.symbol
                self.advance()
                operands.append(self.expression(binding - (symbol == "^"), depth + 1))  # ^ groups rightwards
                symbols.append(symbol)
                text += [symbol if symbol in _TIGHT else f" {symbol} ", operands[-1].text]
            left = Node("chain", "".join(text), tuple(symbols), tuple(operands))
        return left

    def operand(self, depth: int) -> Node:
        if (symbol := self.symbol) in _PREFIX:
            self.advance()
            inner = self.expression(_PREFIX[symbol], depth + 1)
            return Node("prefix", symbol + inner.text, symbol, (inner,))
        node = self.atom(depth)
        while (symbol := self.symbol) in ("$", "[", "[["):
            depth += 1
            self.check(depth)
            self.advance()
            if symbol == "$":
                if self.kind not in ("name", "quoted", "string"):
                    self.fail("expected a column's name")
                key = self.token if self.kind == "name" else _unquote(self.token)
                self.advance()
                node = Node("index", f"{node.text}${name(key).text}", "$", (node, _string(key)))
            else:
                args, _, text = self.arguments("]", depth)
                if symbol == "[[":
                    self.expect("]")
                node = Node("index", f"{node.text}{symbol}{text}{']' * len(symbol)}", symbol, (node, *args))
        return node

    def atom(self, depth: int) -> Node:
        kind, token = self.kind, self.token
        if self.symbol == "(":
            self.advance()
            inner = self.expression(0, depth + 1)
            self.expect(")")
            return Node("group", f"({inner.text})", None, (inner,))
        if kind in ("symbol", "end"):
            self.fail("expected a name or a number" + (f", not '{token}'," if token else ""))
        self.advance()
        if kind == "number":
            value = float(token.rstrip("L"))
            return Node("number", format_number(value, 15), value)
        if kind == "string":
            return _string(_unquote(token))
        if kind == "quoted":
            return name(_unquote(token))
        if self.symbol == "(":
            self.advance()
            args, keywords, text = self.arguments(")", depth)
            return Node("call", f"{token}({text})", token.rpartition(":")[2], args, keywords)
        if token in _NUMBERS:
            return Node("number", token, _NUMBERS[token])
        return Node("constant", token, _CONSTANTS[token]) if token in _CONSTANTS else name(token)

    def arguments(self, closer: str, depth: int) -> tuple[tuple[Node, ...], tuple[str, ...], str]:
        args: list[Node] = []
        keywords: list[str] = []
        while self.symbol != closer or args:
            keyword = ""
            arg = Node("empty", "") if self.symbol in (",", closer) else self.expression(0, depth + 1)
            if self.symbol == "=" and arg.kind in ("name", "string"):
                self.advance()
                keyword, arg = arg.value, self.expression(0, depth + 1)
            args.append(arg)
            keywords.append(keyword)
            if self.symbol != ",":
                break
            self.advance()
        self.expect(closer)
        texts = [f"{name(key).text} = {arg.text}" if key else arg.text for key, arg in zip(keywords, args)]
        return tuple(args), tuple(keywords), ", ".join(texts)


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
        spaced = parser.kind == "name" and " (a name with spaces needs `backticks`)"
        parser.fail(f"unexpected '{parser.token}'{spaced or ''}")
    return node


def substitute(node: Node, dot: Node) -> Node:
    """``node`` with ``dot`` in place of each ``.``."""
    tokens = [found[0] for found in _TOKEN.finditer(node.text)]
    for i, token in enumerate(tokens):
        if token == ".":
            enclosed = "".join(tokens[max(i - 1, 0) : i + 2]) in ("(.)", "(.,")
            tokens[i] = f"({dot.text})" if dot.kind in ("chain", "prefix") and not enclosed else dot.text
    return parse("".join(tokens))
