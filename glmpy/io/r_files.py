"""The data frames in R's ``.rds`` and ``.rda`` files. rdata parses them, and the attributes are read here."""

import warnings
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glmpy.errors import GlmpyError, optional
from glmpy.formula.functions.contrasts import as_contrast
from glmpy.formula.labels import MISSING_LEVEL, label
from glmpy.io.labelled import with_labels
from glmpy.io.row_labels import row_labels

_LATIN1_FLAG, _UTF8_FLAG = 4, 8  # of a string, in R's serialisation format
_MISSING_INTEGER64 = -(2**63)


class RValue:
    """One R object. Nothing is converted until it is asked for, so a workspace may hold anything else."""

    def __init__(self, parsed: Any, encoding: str) -> None:
        while parsed.referenced_object is not None:
            parsed = parsed.referenced_object
        self.parsed = parsed
        self.encoding = encoding
        self.type: str = parsed.info.type.name

    def _text(self, string: Any) -> str | None:
        if string.value is None:
            return None
        flags = string.info.gp
        encoding = "utf-8" if flags & _UTF8_FLAG else self.encoding
        if flags & _LATIN1_FLAG:
            encoding = "cp1252"
        text: str = string.value.decode(encoding, "replace")
        return text

    def pairs(self) -> Iterator[tuple[str, "RValue"]]:
        """The named entries of a pairlist, such as a workspace or a set of attributes."""
        link = self
        while link.type == "LIST":
            first, rest = link.parsed.value
            name = self._text(RValue(link.parsed.tag, self.encoding).parsed.value)
            yield str(name), RValue(first, self.encoding)
            link = RValue(rest, self.encoding)

    @cached_property
    def attributes(self) -> dict[str, "RValue"]:
        """Its attributes, by name."""
        return {} if self.parsed.attributes is None else dict(RValue(self.parsed.attributes, self.encoding).pairs())

    def attribute(self, name: str) -> list[Any]:
        """The entries of an attribute; none if it is absent."""
        return self.attributes[name].entries() if name in self.attributes else []

    def entries(self) -> list[Any]:
        """The strings, numbers or R objects of a vector."""
        if self.type == "STR":
            return [self._text(string) for string in self.parsed.value]
        if self.type == "VEC":
            return [RValue(entry, self.encoding) for entry in self.parsed.value]
        return self.parsed.value.tolist() if self.type in ("LGL", "INT", "REAL") else []

    def named(self) -> dict[str, "RValue"]:
        """The entries of a list, by name."""
        return dict(zip(self.attribute("names"), self.entries()))

    def vector(self) -> pd.Series:
        """The values of a vector, without its attributes."""
        values = self.parsed.value
        if self.type == "STR":
            return pd.Series(self.entries(), dtype=object).infer_objects()
        if self.type == "VEC":
            return pd.Series([entry.entries() for entry in self.entries()], dtype=object)
        if np.ma.is_masked(values):
            return pd.Series(values.tolist(), dtype="boolean" if self.type == "LGL" else float)
        return pd.Series(np.array(values, dtype=np.int64 if self.type == "INT" else values.dtype.newbyteorder("=")))

    @property
    def is_table(self) -> bool:
        """Whether it is a data frame, or a matrix with named columns."""
        if "data.frame" in self.attribute("class"):
            return True
        return len(self.attribute("dim")) == 2 and "table" not in self.attribute("class") and bool(self.dimnames(1))

    def dimnames(self, axis: int) -> list[str]:
        """The names along one axis of a matrix."""
        names = self.attribute("dimnames")
        return names[axis].entries() if names else []


def _factor(value: RValue) -> pd.Series:
    levels = [MISSING_LEVEL if level is None else level for level in value.attribute("levels")]
    codes = np.ma.filled(value.parsed.value, 0) - 1
    return pd.Series(pd.Categorical.from_codes(codes, levels, ordered="ordered" in value.attribute("class")))


def _time_stamps(value: RValue) -> pd.Series:
    stamps = pd.to_datetime(value.vector().astype(float), unit="s")
    zone = next(iter(value.attribute("tzone")), "")
    return stamps.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else stamps


def _labelled(name: str, value: RValue, na_strings: Collection[str]) -> pd.Series:
    """A column that haven read from Stata or SPSS."""
    codes = value.vector()
    is_missing = codes.isin(value.attribute("na_values"))
    if value.attribute("na_range"):
        is_missing |= codes.between(*value.attribute("na_range"))
    labels = value.attributes.get("labels")
    pairs = zip(labels.entries(), labels.attribute("names")) if labels else ()
    return with_labels(name, codes.mask(is_missing), {code: text for code, text in pairs if pd.notna(code)}, na_strings)


def _column(name: str, value: RValue, na_strings: Collection[str]) -> pd.Series:
    classes = value.attribute("class")
    if "factor" in classes:
        return _factor(value)
    if "Date" in classes:
        return pd.to_datetime(value.vector().astype(float), unit="D")
    if "POSIXct" in classes:
        return _time_stamps(value)
    if "integer64" in classes:  # bit64 keeps each in the bytes of a double
        whole = value.vector().to_numpy().view(np.int64)
        return pd.Series(pd.arrays.IntegerArray(whole.copy(), whole == _MISSING_INTEGER64))
    if "POSIXlt" in classes:
        raise GlmpyError(f"its column '{name}' is a POSIXlt. Save it again after as.POSIXct().")
    if any(own.startswith("haven_labelled") for own in classes):
        return _labelled(name, value, na_strings)
    return value.vector()


def _columns(name: str, value: RValue, na_strings: Collection[str]) -> list[tuple[str, pd.Series]]:
    """A vector as a column. A matrix or a data frame gives several, named as R prints them."""
    prefix = f"{name}." if name else ""
    if "data.frame" in value.attribute("class"):
        entries = zip(value.attribute("names"), value.entries())
        return [column for own, entry in entries for column in _columns(prefix + own, entry, na_strings)]
    column = _column(name, value, na_strings)
    shape = value.attribute("dim")
    if len(shape) != 2 or (shape[1] == 1 and name):  # as scale() leaves it
        return [(name, column)]
    rows = shape[0]
    names = value.dimnames(1) or [str(j + 1) for j in range(shape[1])]
    return [(prefix + own, column[j * rows : (j + 1) * rows].reset_index(drop=True)) for j, own in enumerate(names)]


def _saved_contrast(factor: RValue) -> dict[str, Any]:
    """A factor's contrast as plain data, which survives in a table's ``attrs``."""
    saved = factor.attributes["contrasts"]
    if saved.type == "STR":
        contrast = as_contrast(saved.entries()[0])
    else:
        matrix = np.reshape(saved.entries(), saved.attribute("dim"), order="F")
        contrast = as_contrast(matrix)._replace(names=tuple(saved.dimnames(1)))
    levels = _factor(factor).cat.categories.tolist()
    return {"levels": levels, "kind": contrast.kind, "rows": list(map(list, contrast.rows)), "names": [*contrast.names]}


def as_table(value: RValue, na_strings: Collection[str] = ()) -> pd.DataFrame:
    """A data frame or a matrix."""
    columns = _columns("", value, na_strings)
    table = pd.DataFrame(dict(enumerate(column for _, column in columns)))
    table.columns = pd.Index([name for name, _ in columns])
    row_names = value.attribute("row.names") or value.dimnames(0)
    if row_names and row_names[0] is not None:  # R stores 1 to n as NA and n
        table.index = row_labels(pd.Index(row_names))
    entries = zip(value.attribute("names"), value.entries()) if value.type == "VEC" else ()
    contrasts = {name: _saved_contrast(entry) for name, entry in entries if "contrasts" in entry.attributes}
    if contrasts:
        table.attrs["contrasts"] = contrasts
    return table


def _mended_expansions(parser: Any) -> dict[bytes, Any]:
    """rdata's expansions of R's compact vectors, with two mended: it cuts 12:1 short, and spells NA as "nan"."""
    expansions = dict(parser.DEFAULT_ALTREP_MAP)
    expand_doubles = expansions[b"compact_realseq"]
    expand_strings = expansions[b"deferred_string"]

    def whole_numbers(state: Any) -> tuple[Any, np.ndarray]:
        info, values = expand_doubles(state)
        info.type = parser.RObjectType.INT
        return info, np.rint(values).astype(np.int32)

    def strings(state: Any) -> tuple[Any, list[Any]]:
        source = state.value[0]
        numbers = np.ma.filled(source.value.astype(float), np.nan)
        source.value = np.zeros(len(numbers))
        info, texts = expand_strings(state)
        for text, number in zip(texts, numbers.tolist()):
            text.value = None if np.isnan(number) else label(number).encode()
        return info, texts

    return expansions | {b"compact_intseq": whole_numbers, b"deferred_string": strings}


def parse_r(content: bytes) -> RValue:
    """The object that R has serialised."""
    parser = optional("rdata", "rdata").parser
    with warnings.catch_warnings(action="ignore"):  # that it cannot tell the format from a file's name
        parsed = parser.parse_data(content, altrep_constructor_dict=_mended_expansions(parser))
    return RValue(parsed.object, {"UTF-8": "utf-8", None: "utf-8"}.get(parsed.extra.encoding, "cp1252"))


def r_tables(content: bytes) -> dict[str, RValue]:
    """The tables in a file, by name; under "" for the one object of an ``.rds`` file."""
    top = parse_r(content)
    objects = dict(top.pairs()) if top.type == "LIST" else {"": top}
    if top.type == "VEC" and not top.is_table:  # a list of tables
        objects = top.named()
    return {name: value for name, value in objects.items() if value.type != "ENV" and value.is_table}
