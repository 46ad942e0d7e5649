import pytest

from glmpy import GlmpyError, dataset


def test_bundled_tables():
    listed = dataset()
    assert len(listed) == 17
    assert all(dataset(name).notna().any().all() and listed.loc[name, "source"] for name in listed.index)
    assert dataset("esoph").agegp.cat.ordered
    assert dataset("housing").to_numpy().tolist()[0] == [2104, 3, 400]
    with pytest.raises(GlmpyError, match="Did you mean 'mtcars'"):
        dataset("mtcar")
