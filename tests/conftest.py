import pytest

from glmpy import dataset
from tests.oracle.compare import mixed


@pytest.fixture
def d():
    return mixed().copy()


@pytest.fixture
def cars():
    return dataset("mtcars")
