"""What a fit says: summaries, predictions, tests, intervals and diagnostics."""
