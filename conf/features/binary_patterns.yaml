# Histograms of local binary patterns on a grid, for fine texture.
binary_patterns:
  kind: binary_patterns
