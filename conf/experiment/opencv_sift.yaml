# @package _global_
# OpenCV's SIFT keypoints, as a baseline.
defaults:
  - override /features: [opencv_sift]
vocabulary:
  size: 400
encoding:
  grids: [1x1, 3x1]
