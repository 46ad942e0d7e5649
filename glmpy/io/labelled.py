"""Columns of codes with value labels, as Stata, SPSS and SAS keep them."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from glmpy.errors import optional, warn
from glmpy.formula.labels import label

READERS = {".dta": "read_dta", ".sav": "read_sav", ".zsav": "read_sav", ".por": "read_por"}
READERS |= {".sas7bdat": "read_sas7bdat", ".xpt": "read_xport"}
FEW_CODES = 12  # a partly labelled column with more unlabelled values than this is a measurement, such as an age
_NO_ANSWER = re.compile(
    r"\b(missing|refus\w*|declined|unknown|do(n'?t| not) know|dk|no (answer|response)|n/?a|iap|inapplicable"
    r"|not (applicable|asked|answered|stated|ascertained|available))\b",
    re.IGNORECASE,
)


def _as_factor(codes: pd.Series, labels: Mapping[Any, str]) -> pd.Series:
    ordered = sorted({*labels, *codes.dropna().unique()})
    names = [labels.get(code, label(code)) for code in ordered]
    uses = Counter(names)
    levels = [name if uses[name] == 1 else f"{name} ({label(code)})" for name, code in zip(names, ordered)]
    return pd.Series(pd.Categorical.from_codes(pd.Index(ordered).get_indexer(codes), levels), codes.index)


def with_labels(name: str, codes: pd.Series, labels: Mapping[Any, str], na_strings: Collection[str]) -> pd.Series:
    """An unordered factor in the order of the codes, unless the labels only mark codes for missing values."""
    absent = [code for code, text in labels.items() if text in na_strings or label(code) in na_strings]
    codes = codes.mask(codes.isin(absent)) if absent else codes
    present = set(codes.dropna().unique())
    labels = {code: text for code, text in labels.items() if code not in absent}
    if not present & labels.keys():
        return codes
    unlabelled = present - labels.keys()
    no_answer = [code for code in present & labels.keys() if _NO_ANSWER.search(labels[code])]
    is_measured = len(unlabelled) > FEW_CODES or (bool(unlabelled) and len(no_answer) == len(present & labels.keys()))
    if not is_measured or codes.dtype.kind not in "fiu":
        return _as_factor(codes, labels)
    if no_answer:
        marks = ", ".join(f"{label(code)} ({labels[code]})" for code in sorted(no_answer))
        warn(f"Column '{name}' is read as numbers, with these codes as missing values: {marks}.")
    return codes.mask(codes.isin(no_answer))


def read_labelled(path: Path, na_strings: Collection[str]) -> pd.DataFrame:
    """A Stata, SPSS or SAS file. Values that the file declares to be missing are missing."""
    pyreadstat = optional("pyreadstat", "stata")
    read = getattr(pyreadstat, READERS[path.suffix.lower()])
    table, about = read(str(path), dates_as_pandas_datetime=True)
    labels_of = about.variable_value_labels
    catalogues = [file for file in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if file.exists()]
    if path.suffix.lower() == ".sas7bdat" and catalogues:  # SAS keeps its labels in a file beside the data
        formats = pyreadstat.read_sas7bcat(str(catalogues[0]))[1].value_labels
        labels_of = {name: formats.get(format, {}) for name, format in about.variable_to_label.items()}
    for name in table:
        column = table[name].infer_objects()  # Stata's integers come as objects where some are missing
        is_text = pd.api.types.infer_dtype(column) == "string"
        if is_text:
            column = column.mask(column.isin(na_strings))
        labels = labels_of.get(name, {})
        declared = {code: text for code, text in labels.items() if isinstance(code, str) == is_text}  # not .a to .z
        table[name] = with_labels(name, column, declared, na_strings)
    return table
