# @package _global_
# Three feature kinds in one vector, in shares that cross-validation chooses.
defaults:
  - override /features: [dense_sift, filter_bank, hough_lines]
encoding:
  blend: true
