import pytest

from glmpy import dataset, lm
from tests.oracle.compare import mixed

NASTY = "<b>50% & up_| $x^{$"


@pytest.fixture
def d():
    return mixed().copy()


@pytest.fixture
def cars():
    return dataset("mtcars")


@pytest.fixture
def nasty(d):
    d["h"] = d.h.replace({"u": NASTY, "v": "!"})
    return lm("y ~ x + h", d.set_axis([f"{NASTY}{i}" for i in d.index]))
