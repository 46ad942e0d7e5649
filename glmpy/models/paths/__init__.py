"""Series of fits on one design: along a penalty, or by the size of a subset."""
