# @package _global_
# SIFT descriptors at Harris corners.
features: [harris_sift]
vocabulary:
  size: 400
encoding:
  grids: [1x1, 3x1]
