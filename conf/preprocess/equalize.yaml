# Histogram equalisation.
- kind: equalize
