# @package _global_
# One colour histogram an image, as a baseline.
features: [color_histogram]
classifiers:
  svm:
    kernel: chi2
