"""Progress bars for long work, in terminals and notebooks only."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DELAY = 2.0  # seconds of work before a bar appears
_running = threading.local()


def is_watched() -> bool:
    """Whether a person would see a bar."""
    try:
        return "ipykernel" in sys.modules or sys.stderr.isatty()
    except (AttributeError, ValueError):  # no stream, a stand-in for one, or one that is closed
        return False


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with the units of work just done. A task inside another only keeps its bar alive."""
    outer = getattr(_running, "bar", None)
    if outer is not None:
        yield lambda units: outer.update(0)
    elif not is_watched():
        yield lambda units: None
    else:
        from tqdm import tqdm  # here, to keep it out of the import time

        with tqdm(desc=label, total=total, delay=DELAY, leave=False, miniters=0) as bar:
            _running.bar = bar
            try:
                yield bar.update
            finally:
                _running.bar = None
