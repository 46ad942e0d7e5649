"""Rows in blocks, on threads or on Dask, and the linear algebra on them."""
