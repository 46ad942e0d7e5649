"""The file itself: a ZIP archive of one JSON document, and of its large arrays as raw bytes."""

import json
import os
import secrets
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from glmpy.errors import GlmpyError
from glmpy.versions import __version__

NAME, FORMAT = "glmpy model", 1
DOCUMENT = "model.json"
MAX_GROWTH = 50  # of the file's size, once unpacked. glmpy does not compress, and a user's own ZIP tool gains less
MAX_BYTES = 2**33  # several times the largest covariance that a fit can have


class RefusedFile(GlmpyError):
    """A file that is no saved model, or not one for this version."""


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of ``path`` only once it is whole."""
    target = path.resolve()  # so that a link stays a link
    draft = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with open(draft, "xb") as file:
            if target.is_file():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise GlmpyError(f"{path} cannot be written: {error.strerror or error}. Any old file is unchanged.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_archive(path: Path, model: Any, members: Mapping[str, bytes]) -> None:
    """Write plain data, with the arrays that it names."""
    document = {"format": NAME, "version": FORMAT, "written_by": f"glmpy {__version__}", "model": model}
    text = json.dumps(document, allow_nan=False)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in {DOCUMENT: text.encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content)  # with no date, so that one model gives one file


def _check_sizes(path: Path, archive: zipfile.ZipFile) -> None:
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > min(MAX_GROWTH * path.stat().st_size, MAX_BYTES):
        raise RefusedFile(f"{path} would unpack to {unpacked:,} bytes, which is too large for a saved model.")


def _model_in(path: Path, document: Any) -> Any:
    if not (isinstance(document, dict) and document.get("format") == NAME):
        raise RefusedFile(f"{path} is not a model that save_model wrote.")
    if document["version"] > FORMAT:
        raise RefusedFile(
            f"{path} has the newer format {document['version']}, and glmpy {__version__} reads up to {FORMAT}. "
            "Upgrade glmpy."
        )
    if document["version"] != FORMAT:
        raise ValueError(f"there is no format {document['version']}")
    return document["model"]


def read_archive(path: Path) -> tuple[Any, dict[str, bytes]]:
    """The plain data of a file, and its arrays by name."""
    if not path.is_file():
        raise RefusedFile(f"There is no file {path}. Check its path.")
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise RefusedFile(f"{path} is not a model that save_model wrote, or it was cut short. Save it again.") from None
    with archive:
        _check_sizes(path, archive)
        document = json.loads(archive.read(DOCUMENT)) if DOCUMENT in archive.namelist() else None
        model = _model_in(path, document)
        return model, {name: archive.read(name) for name in archive.namelist() if name != DOCUMENT}
