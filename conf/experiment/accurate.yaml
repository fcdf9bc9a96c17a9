# @package _global_
# Fisher vectors of shape, colour and texture. Cross-validation chooses how much each of them, and each
# pooling grid, counts for the data set at hand.
features:
  dense_sift:
    bin_size: 8
    scales: [2, 1.414, 1, 0.707, 0.5, 0.354, 0.25]
    mirror: true
    blur: 0.6
    flat: 0.008
  color_sift:
    bin_size: 6
    scales: [1.2, 0.85, 0.6, 0.42, 0.3]
    blur: 0.6
    flat: 0.008
  color_stats:
    step: 4
    scales: [0.707, 0.5, 0.354, 0.25]
  filter_bank: {}
vocabulary:
  size: 256
  minor_size: 64
  samples: 100000
encoding:
  kind: fisher
  grids: [1x1, 3x1, 2x2]
  blend: true
classifiers:
  naive_bayes:
    smoothing: 1
