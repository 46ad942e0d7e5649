"""R's default random stream: the Mersenne Twister, with integers by rejection."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from glmpy.arrays import Floats, Mask, Positions

STATE_WORDS = 624
WARM_UP = 51  # values of the seeding generator that R discards
CANDIDATES_AT_ONCE = 2**16
HUGE_URN = 10**7  # above this, R samples without replacement by drawing again on a repeat


class Stream:
    """32-bit words. They can be looked at before they are used, so that rejection can be vectorised."""

    def __init__(self, seed: int | None = None) -> None:
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        """Fill the state from the congruential generator 69069 x + 1."""
        value = secrets.randbits(32) if seed is None else seed
        words = []
        for _ in range(WARM_UP + STATE_WORDS):
            value = (69069 * value + 1) % 2**32
            words.append(value)
        self.bits = np.random.MT19937(0)
        key = np.array(words[WARM_UP:], np.uint32)
        self.bits.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": STATE_WORDS}}
        self.ahead: Positions = np.empty(0, dtype=np.int64)
        self.departures: set[str] = set()  # the functions that have said that their numbers are not R's

    @contextmanager
    def seeded(self, seed: int | None) -> Iterator[None]:
        """A context with its own seed, if there is one, after which the stream is as it was."""
        before = dict(vars(self))
        try:
            if seed is not None:
                self.seed(seed)
            yield
        finally:
            if seed is not None:
                vars(self).update(before)

    def _peek(self, size: int) -> Positions:
        if size > len(self.ahead):
            fresh = self.bits.random_raw(size - len(self.ahead)).view(np.int64)
            self.ahead = np.concatenate([self.ahead, fresh]) if len(self.ahead) else fresh
        return self.ahead[:size]

    def peek_uniform(self, size: int) -> Floats:
        """The next uniform numbers, strictly between 0 and 1, without using them."""
        values = self._peek(size) * 2.0**-32
        return np.maximum(values, 0.5 / (2**32 - 1), out=values)

    def skip(self, size: int) -> None:
        """Use some words that were looked at."""
        self.ahead = self.ahead[size:].copy()

    def uniform(self, size: int) -> Floats:
        """Uniform numbers strictly between 0 and 1."""
        values = self.peek_uniform(size)
        self.skip(size)
        return values

    def _candidates(self, below: int, size: int) -> tuple[Positions, int]:
        """Integers with just enough bits for ``below``, made of each word's top 16; and the words in each."""
        bits = (below - 1).bit_length()
        words = bits // 16 + 1
        digits = (self._peek(size * words) >> 16).reshape(size, words)
        values = digits[:, 0]
        for column in digits.T[1:]:
            values = values << 16 | column
        return values & (2**bits - 1), words

    def _integers(self, below: int, size: int, *, shrinking: bool) -> Iterator[Positions]:
        """Runs of uniform integers under ``below``, which is one less after each if it is ``shrinking``."""
        while size:
            wanted, most_candidates = size, CANDIDATES_AT_ONCE
            if shrinking:  # a run must end before the number of bits changes
                half_range = 1 << (below - 1).bit_length() >> 1
                wanted = min(size, below - half_range)
                most_candidates = min(most_candidates, below // 4 + 8)  # few enough for the verdicts to settle soon
            values, words = self._candidates(below, min(2 * wanted + 8, most_candidates))
            is_accepted = _accepted_as_urn_shrinks(values, below) if shrinking else values < below
            accepted = is_accepted.nonzero()[0][:wanted]
            used = accepted[-1] + 1 if len(accepted) == wanted else len(values)
            self.ahead = self.ahead[words * used :]
            size -= len(accepted)
            if shrinking:
                below -= len(accepted)
            yield values[accepted]

    def with_replacement(self, below: int, size: int) -> Positions:
        """Independent positions."""
        positions: Positions = np.empty(size, dtype=np.int32) if below < 2**31 else np.empty(size, dtype=np.int64)
        filled = 0
        for run in self._integers(below, size, shrinking=False):
            positions[filled : filled + len(run)] = run
            filled += len(run)
        return positions

    def without_replacement(self, below: int, size: int) -> Positions:
        """Distinct positions."""
        if below > HUGE_URN and size <= below / 2:
            seen: dict[int, None] = {}
            while len(seen) < size:
                seen |= dict.fromkeys(self.with_replacement(below, size - len(seen)).tolist())
            return np.array(list(seen), dtype=np.int64)
        places = np.concatenate([np.empty(0, dtype=np.int64), *self._integers(below, size, shrinking=True)])
        return _balls_at(places, below)


def _accepted_as_urn_shrinks(candidates: Positions, below: int) -> Mask:
    """Each candidate's bound depends on the verdicts before it, so iterate until the verdicts agree."""
    accepted = candidates < below
    while True:
        revised = candidates < below - (np.cumsum(accepted) - accepted)
        if np.array_equal(revised, accepted):
            return accepted
        accepted = revised


def _balls_at(places: Positions, urn_size: int) -> Positions:
    """The balls drawn from an urn in which each drawn place is refilled with the last ball, without a loop on draws.

    Draw i moves the ball in place ``urn_size - 1 - i``. So a draw finds its place's own ball or, if an earlier
    draw hit that place, the ball that the latest such draw moved there.
    """
    draws = len(places)
    by_place = np.argsort(places * draws + np.arange(draws))
    is_repeat = places[by_place[1:]] == places[by_place[:-1]]
    previous_hit = np.full(draws, -1)
    previous_hit[by_place[1:][is_repeat]] = by_place[:-1][is_repeat]

    # The ball that draw i moves may itself have been moved there, by the draw refilled_by[i].
    last_hits = by_place[np.append(~is_repeat, True)[:draws]]
    last_hits = last_hits[places[last_hits] >= urn_size - draws]
    mover = urn_size - 1 - places[last_hits]
    before_itself = np.where(previous_hit[last_hits] >= 0, previous_hit[last_hits], mover)
    refilled_by = np.arange(draws)
    refilled_by[mover] = np.where(last_hits < mover, last_hits, before_itself)
    while not np.array_equal(refilled_by[refilled_by], refilled_by):  # follow each chain to its start
        refilled_by = refilled_by[refilled_by]
    return np.where(previous_hit < 0, places, urn_size - 1 - refilled_by[previous_hit])


STREAM = Stream()
