# @package _global_
# A word histogram with fewer descriptors and words than the default's, for quick trials.
features:
  dense_sift:
    step: 10
    bin_size: 5
    scales: [1, 0.5, 0.25]
  color:
    scales: [0.125]
    step: 1
reduce:
  size: 17
vocabulary:
  size: 512
  samples: 24000
encoding:
  grids: [1x1, 3x1, 4x4]
classifiers:
  naive_bayes:
    smoothing: 0.1
  svm:
    C: 8
    solver: descent
