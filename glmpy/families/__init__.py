"""Links, variance functions and the families that combine them."""
