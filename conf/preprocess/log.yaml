# Laplacian of Gaussian.
- kind: log
