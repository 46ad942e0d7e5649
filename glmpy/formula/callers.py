"""The variables that the caller's code can see: its own, those of the functions around it, and its module's.

Python gives an inner function only the outer variables that its code mentions, and a name inside a formula's
string is not mentioned. So the enclosing calls are looked for on the stack.
"""

import inspect
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from types import CodeType, FrameType

from glmpy.errors import GlmpyError, calling_frame


def _nesting(outer: CodeType, inner: CodeType) -> list[CodeType]:
    """The blocks of code around ``inner``, from the nearest out to ``outer``; none if it is not inside."""
    for constant in outer.co_consts:
        if constant is inner:
            return [outer]
        if isinstance(constant, CodeType) and (between := _nesting(constant, inner)):
            return [*between, outer]
    return []


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _is_function(code: CodeType) -> bool:
    return bool(code.co_flags & inspect.CO_OPTIMIZED)


def _outermost_function(frame: FrameType) -> CodeType | None:
    """The code of the top-level function or method in which the frame's code is written, found by its name."""
    first, *rest = frame.f_code.co_qualname.partition(".<locals>")[0].split(".")
    owner = frame.f_globals.get(first)
    for name in rest:
        owner = inspect.getattr_static(owner, name, None)
    owner = getattr(owner, "fget", owner)  # a property
    return getattr(inspect.unwrap(owner), "__code__", None) if owner else None  # type: ignore[arg-type]


def _shares_cells(inner: FrameType, outer: FrameType) -> bool:
    """False if the outer variables that ``inner`` does mention show that another call of ``outer`` made it."""
    own, theirs = inner.f_locals, outer.f_locals
    return all(own[name] is theirs[name] for name in inner.f_code.co_freevars if name in own and name in theirs)


class CallerVariables(Mapping[str, object]):
    """Looks a name up as Python would at the place of the call, but never among the builtins."""

    def __init__(self, frame: FrameType) -> None:
        self.frame = frame
        self.locals = frame.f_locals
        self.globals = frame.f_globals

    @cached_property
    def _enclosing(self) -> list[CodeType] | None:
        """The blocks of code around the caller's, from the nearest out; None if they cannot be found."""
        code = self.frame.f_code
        outermost = _outermost_function(self.frame) if ".<locals>" in code.co_qualname else None
        candidates = [frame.f_code for frame in _stack(self.frame.f_back) if frame.f_globals is self.globals]
        nestings = [_nesting(outer, code) for outer in [*candidates, *filter(None, [outermost])]]
        deepest = max(nestings, key=len, default=[])
        return deepest if deepest or ".<locals>" not in code.co_qualname else None

    def _running_call(self, code: CodeType) -> FrameType | None:
        """The call of an enclosing function: in this thread, or else the only one in any other."""
        for frame in _stack(self.frame.f_back):
            if frame.f_code is code and _shares_cells(self.frame, frame):
                return frame
        everywhere = [frame for top in sys._current_frames().values() for frame in _stack(top)]
        found = [frame for frame in everywhere if frame.f_code is code and _shares_cells(self.frame, frame)]
        return found[0] if len(found) == 1 else None

    def __getitem__(self, name: str) -> object:
        if name in self.locals:
            return self.locals[name]
        if self._enclosing is None:
            thing = self.globals[name]
            if callable(thing) or inspect.ismodule(thing):
                return thing
            raise _gone(name, "may belong")
        for code in self._enclosing:
            if _is_function(code) and name not in (*code.co_varnames, *code.co_cellvars):
                continue
            frame = self._running_call(code)
            if frame is None and _is_function(code):
                raise _gone(name, "belongs")
            if frame is not None and name in frame.f_locals:
                return frame.f_locals[name]
        return self.globals[name]

    def __iter__(self) -> Iterator[str]:
        return iter({**self.globals, **self.locals})

    def __len__(self) -> int:
        return len({**self.globals, **self.locals})


def _gone(name: str, belongs: str) -> GlmpyError:
    return GlmpyError(
        f"'{name}' {belongs} to an enclosing function whose call has ended, so a formula cannot see it. "
        f'Pass it, as in env={{"{name}": {name}}}.'
    )


def caller_variables(env: Mapping[str, object] | None = None) -> Mapping[str, object]:
    """``env``, or else the variables of the code that called into glmpy."""
    return CallerVariables(calling_frame()) if env is None else env


def variable_name(thing: object, variables: Mapping[str, object]) -> str | None:
    """The caller's variable that holds a thing, if there is one."""
    layers = [variables.locals, variables.globals] if isinstance(variables, CallerVariables) else [variables]
    for layer in layers:
        for name, value in list(layer.items()):
            if value is thing and isinstance(name, str) and name[:1].isalpha():
                return name
    return None


def name_of(data: object, variables: Mapping[str, object]) -> str | None:
    """What the caller calls the data, for the printed call."""
    return None if data is None else variable_name(data, variables) or "data"
