"""Models in files: plain data, without rows or code. docs/saving.md describes the format."""
