import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose

from glmpy import GlmpyError, lm, read_data

TABLE = pd.DataFrame({"smoker": [2.0, 1, 3, 1, 2, 3], "age": [30.0, 41, 99, 52, 28, 64], "y": [1.0, 3, 2, 5, 4, 7]})
LABELS = {"smoker": {1: "never", 2: "former", 3: "current"}}


@pytest.mark.parametrize(("ending", "write"), [("dta", pyreadstat.write_dta), ("sav", pyreadstat.write_sav)])
def test_value_labels_are_an_unordered_factor_in_the_order_of_their_codes(tmp_path, ending, write):
    write(TABLE, tmp_path / f"survey.{ending}", variable_value_labels=LABELS)
    table = read_data(tmp_path / f"survey.{ending}")
    assert table.smoker.tolist()[:3] == ["former", "never", "current"]
    assert lm("y ~ smoker", table).coef.index.tolist() == ["(Intercept)", "smokerformer", "smokercurrent"]


def test_labels_that_only_mark_missing_codes_leave_numbers(tmp_path):
    options = {"variable_value_labels": {"age": {99: "refused"}}, "missing_ranges": {"age": [99]}}
    pyreadstat.write_sav(TABLE, tmp_path / "survey.sav", **options)
    assert_allclose(read_data(tmp_path / "survey.sav").age, [30, 41, np.nan, 52, 28, 64])


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(TABLE, tmp_path / "survey.xpt")
    assert_allclose(read_data(tmp_path / "survey.xpt"), TABLE)


@pytest.mark.parametrize("ending", ["dta", "sav", "sas7bdat", "rds", "xlsx", "parquet"])
def test_a_damaged_file_gets_a_cause(tmp_path, ending):
    (tmp_path / f"table.{ending}").write_bytes(b"not this kind of file")
    with pytest.raises(GlmpyError, match=r"Cannot read .*: \S+"):
        read_data(tmp_path / f"table.{ending}")
