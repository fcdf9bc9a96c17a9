# @package _global_
# SIFT descriptors at Harris corners.
defaults:
  - override /features: [harris_sift]
vocabulary:
  size: 400
encoding:
  grids: [1x1, 3x1]
