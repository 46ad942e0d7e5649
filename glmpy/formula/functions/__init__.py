"""The functions that a formula may call. Each has R's arguments, and takes the call's `Context` first."""
