"""R's default random stream: the Mersenne Twister, with integers by rejection."""

import secrets
from collections.abc import Iterator

import numpy as np

from glmpy.arrays import Array, Index

_CHUNK = 2**16


class Stream:
    """32-bit words. They can be looked at before they are used, so that rejection can be vectorised."""

    def __init__(self, seed: int | None = None) -> None:
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        """Fill the state from the congruential generator 69069 x + 1, after R's 51 values of warm-up."""
        value, state = secrets.randbits(32) if seed is None else seed, []
        for _ in range(51 + 624):
            state.append(value := (69069 * value + 1) % 2**32)
        self.bits = np.random.MT19937(0)
        self.bits.state = {"bit_generator": "MT19937", "state": {"key": np.array(state[51:], np.uint32), "pos": 624}}
        self.ahead = np.empty(0, dtype=np.int64)

    def _peek(self, size: int) -> Index:
        if size > len(self.ahead):
            fresh = self.bits.random_raw(size - len(self.ahead)).view(np.int64)
            self.ahead = np.concatenate([self.ahead, fresh]) if len(self.ahead) else fresh
        return self.ahead[:size]

    def uniform(self, size: int) -> Array:
        """Uniform numbers strictly between 0 and 1."""
        values = self._peek(size) * 2.0**-32
        self.ahead = self.ahead[size:].copy()
        return np.maximum(values, 0.5 / (2**32 - 1), out=values)

    def _candidates(self, below: int, size: int) -> tuple[Index, int]:
        """Integers with just enough bits for ``below``, made of each word's top 16; and the words in each."""
        bits = (below - 1).bit_length()
        words = bits // 16 + 1
        digits = (self._peek(size * words) >> 16).reshape(size, words)
        values = digits[:, 0]
        for column in digits.T[1:]:
            values = values << 16 | column
        return values & (2**bits - 1), words

    def integers(self, below: int, size: int, shrinking: bool = False) -> Iterator[Index]:
        """Runs of uniform integers under ``below``, which may be one less after each."""
        while size:
            # A run must end before the number of bits changes.
            most = min(size, below - (1 << (below - 1).bit_length() >> 1)) if shrinking else size
            values, words = self._candidates(below, min(2 * most + 8, _CHUNK, below // 4 + 8 if shrinking else _CHUNK))
            accepted = values < below
            while shrinking:  # each bound depends on earlier verdicts: iterate until they agree
                again = values < below - (np.cumsum(accepted) - accepted)
                if np.array_equal(again, accepted):
                    break
                accepted = again
            at = accepted.nonzero()[0][:most]
            self.ahead = self.ahead[words * (at[-1] + 1 if len(at) == most else len(values)) :]
            size, below = size - len(at), below - len(at) * shrinking
            yield values[at]

    def with_replacement(self, below: int, size: int) -> Index:
        """Independent positions."""
        out, at = np.empty(size, dtype=np.int32 if below < 2**31 else np.int64), 0
        for run in self.integers(below, size):
            out[at : (at := at + len(run))] = run
        return out

    def without_replacement(self, below: int, size: int) -> Index:
        """Distinct positions: each draw's place is refilled from the end of the urn."""
        if below > 1e7 and size <= below / 2:  # for a huge urn, R draws again on a repeat
            seen: dict[int, None] = {}
            while len(seen) < size:
                seen |= dict.fromkeys(self.with_replacement(below, size - len(seen)).tolist())
            return np.array(list(seen), dtype=np.int64)
        places = np.concatenate([np.empty(0, dtype=np.int64), *self.integers(below, size, shrinking=True)])
        # Draw i finds what the last earlier draw at its place moved there: the ball then in the last place.
        order = np.argsort(places * size + np.arange(size))
        repeat = places[order[1:]] == places[order[:-1]]
        earlier = np.full(size, -1)
        earlier[order[1:][repeat]] = order[:-1][repeat]
        filler = np.arange(size)  # the draw that last refilled draw i's last place, or i itself
        final = order[np.append(~repeat, True)[:size]]
        final = final[places[final] >= below - size]
        owner = below - 1 - places[final]
        filler[owner] = np.where(final < owner, final, np.where(earlier[final] >= 0, earlier[final], owner))
        while not np.array_equal(deeper := filler[filler], filler):
            filler = deeper
        return np.where(earlier < 0, places, below - 1 - filler[earlier])


STREAM = Stream()
