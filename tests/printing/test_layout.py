import contextlib
import io

import pytest

from glmpy import anova, lm, summary


@pytest.mark.parametrize("encoding", ["latin-1", "ascii"])
@pytest.mark.parametrize("verb", [summary, anova])
def test_a_narrow_console_gets_straight_quotes(cars, encoding, verb):
    console = io.TextIOWrapper(io.BytesIO(), encoding)
    with contextlib.redirect_stdout(console):
        print(verb(lm("mpg ~ 重量", cars.rename(columns={"wt": "重量"}))), flush=True)
    assert b"0 '***' 0.001" in console.buffer.getvalue()
