# The sum of the second differences.
- kind: laplacian
