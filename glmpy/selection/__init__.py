"""Stepwise search, resampling and test error."""
