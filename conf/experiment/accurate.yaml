# @package _global_
# Fisher vectors of edges, ridges, texture and colour. Cross-validation chooses how much each of them, and
# each pooling grid, counts for the data set at hand. Many small vocabularies beat one large one.
defaults:
  - override /features: []
  - override /classifiers: [naive_bayes, svm, ridge]
  - override /encoding: fisher
features:
  dense_sift:
    kind: dense_sift
    step: 16
    bin_size: 8
    scales: [2, 1.414]
    mirror: true
    blur: 0.6
    flat: 0.008
  coarse_sift:
    kind: dense_sift
    bin_size: 8
    scales: [1, 0.707, 0.5, 0.354, 0.25]
    mirror: true
    blur: 0.6
    flat: 0.008
  ridge_sift:
    kind: ridge_sift
    step: 16
    bin_size: 8
    scales: [2, 1.414]
    mirror: true
  coarse_ridges:
    kind: ridge_sift
    step: 4
    bin_size: 8
    scales: [1, 0.707, 0.5, 0.354, 0.25]
  binary_patterns:
    kind: binary_patterns
    mirror: true
  filter_bank:
    kind: filter_bank
  color_sift:
    kind: color_sift
    step: 6
    bin_size: 6
    scales: [0.85, 0.6, 0.42, 0.3]
    flat: 0.008
  color_stats:
    kind: color_stats
    step: 4
    scales: [0.707, 0.5, 0.354, 0.25]
    mirror: true
reduce:
  size: 53
vocabulary:
  size: 60
  samples: 40000
encoding:
  grids: [1x1, 3x1, 2x2]
  blend: true
classifiers:
  naive_bayes:
    smoothing: 1
