"""The tables of an R package: from a repository, a tarball or a folder.

Only data files are read, and in memory: no path from an archive is ever written, and no code of it is run.
"""

import bz2
import gzip
import hashlib
import lzma
import os
import re
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, TypeAlias

import pandas as pd

from glmpy.errors import GlmpyError, suggest
from glmpy.formula.labels import in_order
from glmpy.formula.tables import r_name
from glmpy.io.downloads import NotFound, download, is_url, without_secrets
from glmpy.io.files import read_data
from glmpy.io.r_files import RValue, as_table, parse_r, r_tables

CRAN = "https://cloud.r-project.org"
MAX_DATA_BYTES = 2**30  # far above CRAN's own limit
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9.]*")
_DATA_FILE = re.compile(r"(?P<stem>[^/]+?)\.(?P<kind>rda|rdata|csv|tab|txt|rdb|rdx|r)(\.(?P<packed>gz|bz2|xz))?", re.I)
_OPENERS: dict[str, Callable[..., IO[bytes]]] = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open}  # type: ignore[dict-item]

Loader: TypeAlias = Callable[[], pd.DataFrame]


def _index(contrib: str) -> dict[str, dict[str, str]]:
    """A repository's packages, with the fields of each."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            content = download(f"{contrib}/PACKAGES.gz", Path(folder, "index")).read_bytes()
        except NotFound:
            content = download(f"{contrib}/PACKAGES", Path(folder, "index")).read_bytes()
    text = (gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content).decode("latin-1")
    entries = [dict(re.findall(r"^(\w+):[ \t]*(\S+)", entry, re.M)) for entry in re.split(r"\n\s*\n", text)]
    entries.sort(key=lambda entry: "Path" not in entry)  # one with a path is for a coming version of R, so it loses
    return {entry["Package"]: entry for entry in entries if "Package" in entry}


def _cache_folder(repos: str) -> Path:
    import pooch  # here, to keep it out of the import time

    root = os.environ.get("GLMPY_CACHE") or pooch.os_cache("glmpy")
    return Path(root, hashlib.sha256(without_secrets(repos).encode()).hexdigest()[:16])


def _tarball(package: str, repos: str) -> Path:
    """The source package, from the cache or else from the repository."""
    repos = repos.rstrip("/")
    if not is_url(repos):
        raise GlmpyError(f'repos must be the address of a repository, such as "{CRAN}".')
    path = _cache_folder(repos) / f"{package}.tar.gz"
    if path.exists() and path.name in os.listdir(path.parent):  # some file systems ignore letter case
        return path
    index = _index(f"{repos}/src/contrib")
    entry = index.get(package, {})
    if not re.fullmatch(r"[\d.-]+", entry.get("Version", "")):
        raise GlmpyError(f"{without_secrets(repos)} has no package '{package}'.{suggest(package, index)}")
    parts = [repos, "src/contrib", entry.get("Path"), f"{package}_{entry['Version']}.tar.gz"]
    download("/".join(filter(None, parts)), path, md5=entry.get("MD5sum"))
    if not tarfile.is_tarfile(path):  # such as the sign-in page of a network
        path.unlink()
        raise GlmpyError(f"{without_secrets(repos)} sent something else than the package '{package}'.")
    return path


def _limited(file: IO[bytes], room: int = MAX_DATA_BYTES) -> bytes:
    content = file.read(room + 1)
    if len(content) > room:
        raise GlmpyError(f"its data take more than {MAX_DATA_BYTES:,} bytes.")
    return content


def _data_files(source: Path) -> dict[str, bytes]:
    """The content of each file in the package's data folder."""
    if source.is_dir():
        paths = sorted(source.glob("data/*"))
        return {path.name: path.read_bytes() for path in paths if path.is_file() and _DATA_FILE.fullmatch(path.name)}
    files: dict[str, bytes] = {}
    with tarfile.open(source) as archive:
        for member in archive:
            *folders, name = member.name.removeprefix("./").split("/")
            if member.isfile() and folders[1:] == ["data"] and _DATA_FILE.fullmatch(name):
                file = archive.extractfile(member)
                assert file is not None
                files[name] = _limited(file, MAX_DATA_BYTES - sum(map(len, files.values())))
    return files


def _text_table(content: bytes, kind: str, packed: str | None) -> pd.DataFrame:
    """A table of text as R's ``data`` reads it, with factors for text."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"table.{kind}")
        path.write_bytes(content)
        if packed:
            with _OPENERS[packed.lower()](path) as file:
                content = _limited(file)
            path.write_bytes(content)
        table = read_data(path, header=True)
    table.columns = pd.Index([r_name(name) for name in table.columns])
    for name in table.columns[[pd.api.types.infer_dtype(column) == "string" for _, column in table.items()]]:
        table[name] = pd.Categorical(table[name], in_order(table[name].dropna().unique()))
    return table


def _stored_object(entry: bytes, compression: int) -> RValue:
    """An entry of an installed package's database: its length, perhaps a letter for the method, and the bytes."""
    if compression < 2:
        return parse_r(zlib.decompress(entry[4:]) if compression else entry)
    method = entry[4:5]
    packed = entry[5:]
    if method == b"Z":
        return parse_r(lzma.decompress(packed, lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2, "preset": 9}]))
    return parse_r({b"1": zlib.decompress, b"2": bz2.decompress}.get(method, bytes)(packed))  # type: ignore[operator]


def _stored_table(entry: bytes, compression: int) -> pd.DataFrame:
    value = _stored_object(entry, compression)
    if not value.is_table:
        raise GlmpyError("it is not a data frame, or a matrix with named columns.")
    return as_table(value)


def _database(index: bytes, content: bytes) -> Iterator[tuple[str, Loader]]:
    parts = parse_r(index).named()
    compression = int(parts["compressed"].entries()[0])
    for name, place in parts["variables"].named().items():
        start, length = place.entries()
        yield name, partial(_stored_table, content[start : start + length], compression)


def _code() -> pd.DataFrame:
    raise GlmpyError("it is made by R code, which glmpy never runs. Save it from R with saveRDS().")


class Package:
    """The data files of one package."""

    def __init__(self, package: str | os.PathLike[str], repos: str | None) -> None:
        path = Path(package).expanduser()
        if not (path.is_file() or (path / "DESCRIPTION").is_file()):
            if not (isinstance(package, str) and _NAME.fullmatch(package)):
                raise GlmpyError(
                    f"package must be a name, a tarball or a package's folder, and there is no '{package}'."
                )
            path = _tarball(package, repos or CRAN)
        self.files = _data_files(path)

    def loaders(self, first: str = "") -> Iterator[tuple[str, Loader]]:
        """Each table's name, and how to read it. A file that has the name ``first`` is looked at first."""
        for name in sorted(self.files, key=lambda name: not name.startswith(f"{first}.")):
            found = _DATA_FILE.fullmatch(name)
            content = self.files[name]
            assert found is not None
            stem = found["stem"]
            kind = found["kind"].lower()
            if kind in ("rda", "rdata"):
                try:
                    tables = r_tables(content)
                except (ValueError, NotImplementedError, RuntimeError):
                    if stem == first:
                        raise
                    continue  # another object, which the parser does not know, must not hide the tables
                yield from ((own, partial(as_table, value)) for own, value in tables.items())
            elif kind == "rdx":
                yield from _database(content, self.files[f"{stem}.rdb"])
            elif kind != "rdb":
                yield stem, _code if kind == "r" else partial(_text_table, content, kind, found["packed"])
