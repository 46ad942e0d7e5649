"""Links, and one module for each distribution of the response."""
