"""From a formula and a table to a schema and blocks of rows."""
