"""The models, one to a module. Each implements the contract of `glmpy.fit.contract`."""

from typing import NoReturn

from glmpy.versions import check_versions


def __getattr__(name: str) -> NoReturn:
    if name == "Model":  # only a pickle of 0.1.0, which has no stamp, looks for it here
        check_versions("glmpy 0.1.0")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
