# @package _global_
# One colour histogram an image, as a baseline.
defaults:
  - override /features: [color_histogram]
classifiers:
  svm:
    kernel: chi2
