# @package _global_
# A word histogram with fewer descriptors and words than the default's, for quick trials. On such short
# vectors the intersection kernel costs little and gains two points.
features:
  dense_sift:
    scales: [0.75, 0.5]
reduce:
  size: 18
vocabulary:
  size: 384
  samples: 30000
classifiers:
  naive_bayes:
    smoothing: 0.1
  svm:
    kernel: intersection
    C: 8
