import io
import sys
from types import SimpleNamespace

import pytest

from glmpy import boot


@pytest.mark.parametrize("terminal", [True, False])
def test_a_bar_shows_only_on_a_terminal(d, monkeypatch, terminal):
    monkeypatch.setattr("glmpy.progress.DELAY", 0)
    monkeypatch.setattr(sys, "stderr", screen := io.StringIO())
    monkeypatch.setattr(screen, "isatty", lambda: terminal)
    boot(d, lambda d, i: len(i), 5)
    assert ("Bootstrap" in screen.getvalue()) == terminal


@pytest.mark.parametrize("stream", [None, SimpleNamespace(write=len)])
def test_a_stream_that_cannot_say_what_it_is(d, monkeypatch, stream):
    monkeypatch.setattr("glmpy.progress.DELAY", 0)
    monkeypatch.setattr(sys, "stderr", stream)
    assert boot(d, lambda d, i: len(i), 5).R == 5
