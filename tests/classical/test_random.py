import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glmpy
from glmpy import GlmpyError, sample, set_seed
from glmpy.classical.stream import Stream


@given(st.integers(1, 300), st.floats(0, 1), st.integers(0, 99))
def test_sampling_without_replacement_is_the_urn(n, share, seed):
    slow, urn, want = Stream(seed), list(range(n)), []
    for _ in range(int(n * share)):
        place = slow.with_replacement(len(urn), 1)[0]
        want.append(urn[place])
        urn[place] = urn[-1]
        urn.pop()
    quick = Stream(seed)
    assert quick.without_replacement(n, len(want)).tolist() == want
    assert quick.uniform(1) == slow.uniform(1)


def test_numpy_is_left_alone():
    before = np.random.get_state()[1].copy()
    set_seed(1), glmpy.rnorm(5), sample(9)
    assert (np.random.get_state()[1] == before).all()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: sample(3, 4), "replace=True"),
        (lambda: glmpy.rnorm(1, sd=-1), "negative"),
        (lambda: set_seed(2**31), "whole number"),
    ],
)
def test_refusals(draw, message):
    with pytest.raises(GlmpyError, match=message):
        draw()
