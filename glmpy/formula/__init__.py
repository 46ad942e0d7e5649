"""R's formula language: syntax, term algebra, values, functions and the evaluator."""
