"""`bovw tune`: the best model within a time."""
