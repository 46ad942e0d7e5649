"""How large a matrix may be. Larger ones are refused before memory is taken for them."""

from glmpy.errors import GlmpyError

MAX_COLUMNS = 10_000  # of a square matrix, which then takes 800 MB
MAX_DENSE = 3 * 10**8  # values of a matrix with a row for each row: with a copy or two, a laptop's memory


def check_square(width: int, what: str = "This") -> None:
    """Refuse work that needs a matrix with a row and a column for each coefficient."""
    if width > MAX_COLUMNS:
        raise GlmpyError(
            f"{what} takes up to {MAX_COLUMNS:,} columns, and the design has {width:,}. With more, lm and glm offer "
            "summary, coeftest, predict, anova and leverage. Otherwise, group rare levels."
        )


def check_dense(rows: int, columns: int) -> None:
    """Refuse a matrix with a row for each row of the data."""
    if rows * columns > MAX_DENSE:
        raise GlmpyError(
            f"A matrix of {rows:,} by {columns:,} is over the limit of {MAX_DENSE:,} values. Use fewer rows or columns."
        )
