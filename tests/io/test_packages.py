"""The package that files/lessons/make.R builds."""

import gzip
import hashlib
import io
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from glmpy import GlmpyError, dataset, read_data

FOLDER = Path(__file__).parent / "files/lessons"
TARBALL = FOLDER / "lessons_1.0-2.tar.gz"


def publish(server, index="PACKAGES", md5=None):
    contrib, content = server.folder / "src/contrib", TARBALL.read_bytes()
    contrib.mkdir(parents=True)
    (contrib / TARBALL.name).write_bytes(content)
    text = f"Package: lessons\nVersion: 1.0-2\nMD5sum: {md5 or hashlib.md5(content).hexdigest()}\n\n"
    text += "Package: lessons\nVersion: 9.9\nPath: 9.0.0/Recommended\n"
    (contrib / index).write_bytes(gzip.compress(text.encode()) if index.endswith("gz") else text.encode())


@pytest.mark.parametrize(
    "package", [TARBALL, *(FOLDER / method for method in ("gzip", "bzip2", "xz"))], ids=lambda path: path.name
)
def test_every_form_of_a_package_gives_the_same_tables(package):
    doses = dataset("doses", package)
    assert doses.dose.cat.categories.tolist() == ["low", "high"]
    assert doses.index.equals(pd.RangeIndex(3))
    assert dataset("towns", str(package))["size"].to_dict() == {"4": 3, "9": 5}
    assert dataset("plain", package).kind.cat.codes.to_dict() == {0: 1, 1: 0}
    assert dataset(package=package).loc[["doses", "towns"], "rows"].tolist() == [3, 2]
    assert "constant" not in dataset(package=package).index


@pytest.mark.parametrize("index", ["PACKAGES", "PACKAGES.gz"])
def test_a_package_is_fetched_once_and_then_works_offline(server, index):
    publish(server, index)
    first = dataset("doses", package="lessons", repos=server.url)
    server.stop()
    assert dataset("doses", package="lessons", repos=server.url + "/").equals(first)
    with pytest.raises(GlmpyError, match="Cannot fetch"):
        dataset("doses", package="other", repos=server.url)


def test_a_damaged_download_is_not_kept(server, tmp_path):
    publish(server, md5="0" * 32)
    with pytest.raises(GlmpyError, match="checksum"):
        dataset("doses", package="lessons", repos=server.url)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("name", "package", "message"),
    [
        ("dosse", "lessons", "Did you mean 'doses'"),
        ("doses", "Lessons", "Did you mean 'lessons'"),
        ("made", "lessons", "never runs"),
        ("doses", "../lessons", "must be a name"),
    ],
)
def test_refusals(server, name, package, message):
    publish(server)
    with pytest.raises(GlmpyError, match=message):
        dataset(name, package=package, repos=server.url)


def test_nothing_in_an_archive_is_written_or_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.csv").write_text("a,b\n1,2\n")
    with tarfile.open("odd.tar.gz", "w:gz") as archive:
        for name in ("odd/data/kept.csv", "../escaped.csv", "odd/data/../../escaped.csv", "odd/data/link.csv"):
            member = tarfile.TarInfo(name)
            member.size = 0 if "link" in name else 8
            member.type, member.linkname = (
                tarfile.SYMTYPE if "link" in name else tarfile.REGTYPE,
                str(tmp_path / "private.csv"),
            )
            archive.addfile(member, io.BytesIO(b"a;b\n1;2\n"))
    assert dataset(package="odd.tar.gz").index.tolist() == ["kept"]
    assert not list(tmp_path.parent.rglob("escaped.csv"))


@pytest.mark.parametrize(
    ("names", "index"), [("123", [0, 1, 2]), ("012", [0, 1, 2]), ("132", ["1", "3", "2"]), ("abc", ["a", "b", "c"])]
)
def test_row_names_in_text(tmp_path, names, index):
    (tmp_path / "rows.csv").write_text('"","x"\n' + "".join(f'"{name}",5\n' for name in names))
    assert read_data(tmp_path / "rows.csv").index.tolist() == index
