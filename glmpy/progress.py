"""Progress bars for long work, in terminals and notebooks only."""

import sys
import threading
import time
from typing import Any

DELAY = 2.0  # seconds of work before a bar appears
_running = threading.local()


def watched() -> bool:
    """Whether a person would see a bar."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class progress:
    """A task. Call it after each unit of work. A task inside another shows beside the outer one's bar."""

    def __init__(self, label: str, total: int | None = None) -> None:
        self.label, self.total, self.done = label, total, 0
        self.bar: Any = None

    def __enter__(self) -> "progress":
        self.outer: progress | None = getattr(_running, "task", None)
        self.started = time.monotonic()
        _running.task = self.outer or self
        return self

    def __call__(self, units: int = 1) -> None:
        self.done += units
        top = self.outer or self
        if top.bar is None:
            if time.monotonic() - top.started < DELAY or not watched():
                return
            from tqdm import tqdm  # here, since most work ends before a bar is due

            top.bar = tqdm(desc=top.label, total=top.total, initial=top.done, leave=False, miniters=0)
        if self.outer and self.total:
            top.bar.set_postfix_str(f"{self.label} {self.done}/{self.total}", refresh=False)
        top.bar.update(top.done - top.bar.n)

    def __exit__(self, *_: object) -> None:
        _running.task = self.outer
        if self.bar is not None:
            self.bar.close()
