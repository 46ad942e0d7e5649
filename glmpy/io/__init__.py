"""Bundled data sets and file reading."""
