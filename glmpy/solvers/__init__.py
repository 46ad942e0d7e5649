"""From rows and a likelihood to estimates. A solver sees only `Rows.reduce`, so it runs in memory and on Dask."""
