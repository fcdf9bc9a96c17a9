# Edges where the Laplacian of Gaussian changes sign.
- kind: zero_crossings
