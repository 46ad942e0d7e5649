"""The sample of a model that was read from a file: its encoding and a few sums, and no rows."""

from dataclasses import dataclass
from typing import NoReturn

from glmpy.arrays import Floats
from glmpy.design.reference import Reference
from glmpy.design.sample import Labels, PerRow, Sample
from glmpy.errors import GlmpyError
from glmpy.formula.values import Value

NEEDS_ROWS = "needs the fitted rows, which a saved model does not hold. Get them with update(fit, data=...)."


def refuse() -> NoReturn:
    """Stands for anything that needs the rows."""
    raise GlmpyError(f"This {NEEDS_ROWS}")


@dataclass(frozen=True, eq=False)
class SavedSample(Sample):
    """Its ``columns`` are all the per-row variables, wherever they were found."""

    examples: dict[str, Value]  # of each of those, without rows
    means: Floats
    largest: float
    sums: tuple[Floats, Floats]
    reference: Reference | None

    why_not_in_memory = NEEDS_ROWS

    @property
    def rows(self) -> NoReturn:
        refuse()

    def per_row(self, work: PerRow, columns: Labels = None) -> NoReturn:
        refuse()

    def check_is_whole(self) -> NoReturn:
        refuse()

    def column_means(self) -> Floats:
        return self.means

    def largest_response(self) -> float:
        return self.largest

    def response_sums(self) -> tuple[Floats, Floats]:
        return self.sums

    def example(self, name: str) -> Value | None:
        return self.examples.get(name)

    def kept_reference(self) -> Reference | None:
        return self.reference
