# SIFT descriptors on a regular grid.
dense_sift:
  kind: dense_sift
