"""Pairs of R and Python that must agree. ``d`` is mixed.csv. After a change, run record.py."""

from tests.oracle.cases import arguments, effects, lessons, mixed, multinomial, paths, regression, responses

CASES = [
    case
    for topic in (regression, arguments, lessons, multinomial, effects, responses, paths, mixed)
    for case in topic.CASES
]
