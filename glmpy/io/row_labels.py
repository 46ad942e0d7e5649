"""One rule for the row names of every file."""

import pandas as pd

from glmpy.formula.labels import label


def row_labels(names: pd.Index) -> pd.Index:
    """pandas' default index for R's 1 to n however stored, or for pandas' own 0 to n - 1; otherwise text."""
    count = len(names)
    if names.dtype.kind in "iuf":
        is_default = any(names.equals(pd.RangeIndex(first, first + count)) for first in (0, 1))
        return pd.RangeIndex(count) if is_default else pd.Index([label(name) for name in names.tolist()], dtype="str")
    texts = names.astype(str)
    is_default = count > 0 and texts[-1] == str(count) and texts.equals(pd.RangeIndex(1, count + 1).astype(str))
    return pd.RangeIndex(count) if is_default else texts
