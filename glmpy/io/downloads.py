"""Files from the web, through pooch."""

import logging
import re
from pathlib import Path
from urllib.parse import urlsplit

from glmpy.errors import GlmpyError

TIMEOUT = 30.0  # seconds without a byte


class NotFound(GlmpyError):
    """The server has no such file."""


def is_url(text: object) -> bool:
    """Whether a path is a web address."""
    return isinstance(text, str) and re.match(r"https?://", text, re.IGNORECASE) is not None


def without_secrets(url: str) -> str:
    """An address for a message, without any password or token."""
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", url)


def file_name(url: str) -> str:
    """A safe name for a download, with the endings that tell its format."""
    try:
        last = urlsplit(url).path.rpartition("/")[2]
    except ValueError:
        last = ""
    return "download" + "".join(re.findall(r"\.[A-Za-z0-9]{1,8}", last)[-2:])


def download(url: str, path: Path, timeout: float = TIMEOUT, md5: str | None = None) -> Path:
    """Fetch a file. It appears at ``path`` only once it is whole, and matches any checksum."""
    import pooch  # here, to keep it out of the import time
    import requests

    logger = pooch.get_logger()
    shown = without_secrets(url)
    level = logger.level
    logger.setLevel(logging.WARNING)  # it would print the address and a checksum
    try:
        pooch.retrieve(
            url, md5 and f"md5:{md5}", path.name, path.parent, downloader=pooch.HTTPDownloader(timeout=timeout)
        )
    except requests.HTTPError as error:
        status = error.response.status_code
        kind = NotFound if status == 404 else GlmpyError
        raise kind(f"Cannot fetch {shown}: the server answered {status} {error.response.reason}.") from None
    except requests.RequestException as error:
        is_slow = isinstance(error, requests.Timeout) or "timed out" in str(error)
        cause = f"no answer within the timeout of {timeout:g} seconds" if is_slow else type(error).__name__
        raise GlmpyError(f"Cannot fetch {shown}: {cause}. Check the address and the connection.") from None
    except ValueError:
        raise GlmpyError(f"Cannot fetch {shown}: the address is malformed, or the file fails its checksum.") from None
    except OSError as error:
        raise GlmpyError(f"Cannot store {shown} in {path.parent}: {error.strerror}.") from None
    finally:
        logger.setLevel(level)
    return path
