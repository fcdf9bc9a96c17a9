# Per-image work on Dask workers: a new local cluster, or the one at compute.address.
kind: dask
