"""How work is run: the stage graph and its keys, the cache, the workers, the cluster."""
