"""The elastic net along a path of penalties, with no loop over coordinates."""
