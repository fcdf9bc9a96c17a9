# @package _global_
# Statistics of straight lines, with no vocabulary.
defaults:
  - override /features: [hough_lines]
classifiers:
  svm:
    kernel: rbf
encoding:
  norm: sqrt
