# @package _global_
# SIFT keypoints in place of the dense grid.
defaults:
  - override /features: [sift]
vocabulary:
  size: 400
encoding:
  grids: [1x1, 3x1]
