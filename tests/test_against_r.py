"""Every case gives the answer that was recorded from R."""

import json
from pathlib import Path

import pytest

from tests.oracle.cases import CASES
from tests.oracle.compare import assert_same, run

_LINES = (Path(__file__).parent / "oracle" / "answers.jsonl").read_text("utf-8").splitlines()
ANSWERS = {answer["r"]: answer for answer in map(json.loads, _LINES)}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.python)
def test_case(case):
    answer = ANSWERS[case.r]
    assert_same(run(case.python, "warns" in answer), answer, case.rtol)
