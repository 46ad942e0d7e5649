"""Statistics that need no fit: distributions and R's random numbers."""
