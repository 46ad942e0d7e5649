"""The docstrings' examples see every public name, and NumPy as ``np``."""

import sys

import matplotlib
import numpy as np
import pytest
from hypothesis import settings

import glmpy

matplotlib.use("Agg")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _names_and_figures(doctest_namespace):
    doctest_namespace.update({name: getattr(glmpy, name) for name in glmpy.__all__}, np=np)
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
