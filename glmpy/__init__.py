"""R's regression workflow in Python: R's formulas, numbers and printed summaries.

The public names are listed in ``__init__.pyi``. Each is imported on first use, so a program loads only what it needs.
"""

import lazy_loader

from glmpy.versions import __version__ as __version__

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "df"]  # people name their tables so
