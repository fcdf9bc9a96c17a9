# @package _global_
# A word histogram with fewer descriptors and words than the default's, for quick trials.
features:
  dense_sift:
    scales: [1, 0.5, 0.25]
reduce:
  size: 15
vocabulary:
  size: 320
  samples: 24000
encoding:
  grids: [1x1, 3x1, 3x3]
classifiers:
  naive_bayes:
    smoothing: 0.1
  svm:
    C: 8
