# The mean over a square.
- kind: box
