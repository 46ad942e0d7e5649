"""The command line: fit a formula, or score a file with a saved model."""

import os
import sys
import warnings
from collections.abc import Sequence

from glmpy.cli import fitting, scoring
from glmpy.errors import GlmpyError


def _say(kind: str, message: object) -> None:
    line = " ".join(str(message).rstrip("^ \n").split())
    print(f"glmpy: {kind}: {line}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        with warnings.catch_warnings(record=True, action="default") as caught:
            text = scoring.run(words[1:]) if words[:1] == ["predict"] else fitting.run(words)
        if text is not None:
            print(text, flush=True)
        for warning in caught:
            _say("warning", warning.message)
    except (GlmpyError, MemoryError) as error:
        _say("error", str(error) or "The data do not fit in memory.")
        return 2
    except BrokenPipeError:  # the reader has all it wants; Python must not flush again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0
