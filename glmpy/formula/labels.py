"""Text and values: how R spells a level, how levels sort, and what text is really a number or a date."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from glmpy.printing.numbers import format_number

EXACT_WHOLE = 2**53  # from here on, a double cannot tell neighbouring whole numbers apart
MISSING_LEVEL = "NA"  # the level that `addNA` gives to missing values
MISSING_MARKERS = frozenset(["", "?", ".", "..", "-", "--", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null"])
MISSING_MARKERS |= {"#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}  # a spreadsheet's errors
YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)([ T,]+\d\d?:\d\d.*)?")  # such as 31/01/2024 9:30
SHORT_ISO = re.compile(r"\d\d-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([ T,].*)?")  # 24-01-31 may begin with the year
INTEGER_LIMIT = 2**31  # R's integers are smaller

_NUMBER_AS_TYPED = re.compile(r"\s*[-+−(]?[$€£¥]?\s*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s*[%€$)]?\s*")
_SIGNS = "\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"  # in the order of an English locale
_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "ı": "i"})


def read_number(text: str) -> float:
    """The number that text spells in R, or NaN."""
    if "_" in text:  # Python allows 1_000
        return math.nan
    try:
        return float(text)
    except ValueError:
        return math.nan


def looks_numeric(text: str) -> bool:
    """Whether a person would read this as a number, decimal commas and currency signs included."""
    return _NUMBER_AS_TYPED.fullmatch(text) is not None


def are_ambiguous_dates(texts: Iterable[str]) -> bool:
    """Whether all of some texts are dates such as 01/02/2024, and none shows whether the day comes first."""
    dates = []
    for text in texts:
        date = YEAR_LAST.fullmatch(text)
        if date is None:
            return False
        dates.append((int(date[1]), int(date[3]), text))
    if dates and all(SHORT_ISO.fullmatch(text) for _, _, text in dates):
        return True
    return all(1 <= a <= 12 and 1 <= b <= 12 for a, b, _ in dates) and any(a != b for a, b, _ in dates)


def label(level: object) -> str:
    """A level as R writes it."""
    if isinstance(level, str):
        return level
    if isinstance(level, bool | np.bool_):
        return "TRUE" if level else "FALSE"
    if isinstance(level, float | np.floating):
        number = float(level)
        # Small whole numbers are R's integers, which it writes out. Large ones are IDs, which 15 digits would merge.
        if number.is_integer() and (abs(number) < INTEGER_LIMIT or 1e15 <= abs(number) < 2**64):
            return str(int(number))
        return format_number(number, 15)
    return str(level)


@lru_cache(maxsize=16_384)
def collation(text: str) -> tuple[object, ...]:
    """A sort key for an English locale: signs, digits, then letters. Accents, and then case, only break ties."""
    decomposed = unicodedata.normalize("NFKD", text)
    folded = decomposed.casefold()
    bare = "".join(character for character in folded if not unicodedata.combining(character)).translate(_LETTERS)
    ranks = [(c.isalnum(), _SIGNS.index(c) if c in _SIGNS else len(_SIGNS), c) for c in bare]
    accents = [character if unicodedata.combining(character) else "" for character in folded]
    return ranks, accents, decomposed.swapcase()


def in_order(levels: Iterable[str]) -> list[str]:
    """Text levels as R sorts them."""
    return sorted(levels, key=collation)
