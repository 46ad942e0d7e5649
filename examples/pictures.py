"""Where the examples save their pictures: examples/output, or the folder given as an argument."""

import sys
from pathlib import Path


def save(figure, name):
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("output"))
    folder.mkdir(exist_ok=True)
    figure.savefig(folder / f"{name}.png", dpi=100)
    print("Saved", folder / f"{name}.png", file=sys.stderr)
