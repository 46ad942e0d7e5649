"""Stepwise search, resampling, test error and R's random numbers."""
