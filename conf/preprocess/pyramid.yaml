# One level of the Gaussian or Laplacian pyramid.
- kind: pyramid
