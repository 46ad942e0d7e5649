"""Names shortened as R's ``abbreviate`` shortens them."""

from collections import Counter
from collections.abc import Callable, Sequence

# What is dropped, in turn: which letters, and whether only from the end of a word.
_PASSES: list[tuple[Callable[[str], bool], bool]] = [
    ("aeiou".__contains__, True),
    ("aeiou".__contains__, False),
    (str.islower, True),
    (str.islower, False),
    (lambda letter: True, False),
]


def _shortened(name: str, length: int) -> str:
    if len(name) <= length:
        return name
    words = [list(word) for word in name.split()]
    for may_go, only_at_end in _PASSES:
        for word in reversed(words):
            for place in range(len(word) - 1, 0, -1):  # a word keeps its first letter
                is_placed = not only_at_end or place == len(word) - 1
                if sum(map(len, words)) > length and is_placed and may_go(word[place]):
                    del word[place]
    return "".join(letter for word in words for letter in word)


def abbreviate(names: Sequence[str], length: int) -> list[str]:
    """Each name at some length, or longer where two different names would become the same."""
    short = {name: _shortened(name, length) for name in names}
    while max((counts := Counter(short.values())).values(), default=1) > 1:
        length += 1
        short |= {name: _shortened(name, length) for name, own in short.items() if counts[own] > 1}
    return [short[name] for name in names]
